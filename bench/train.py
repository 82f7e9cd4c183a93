"""Trains a stock Keras model for a few steps, as a script for `clearwing record` and `profile`."""

import argparse

import fit_models

STEPS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name in fit_models.py or in keras.applications")
    parser.add_argument("batch", type=int)
    arguments = parser.parse_args()
    model, x, y = fit_models.compiled_with_data(arguments.model, arguments.batch * STEPS)
    model.fit(x, y, batch_size=arguments.batch, shuffle=False, verbose=0)


if __name__ == "__main__":
    main()
