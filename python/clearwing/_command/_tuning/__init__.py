"""The parts of `clearwing tune`: profile files, trials in child processes, and the search."""
