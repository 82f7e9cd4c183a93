"""Trains one model in several processes, each with its own device, by plain TensorFlow.

clearwing run examples/multi_worker.py                # two workers, on loopback only
TF_CONFIG=... clearwing run examples/multi_worker.py  # one worker of a real cluster
"""

import json
import os
import subprocess
import sys
import time
from typing import Any

PORTS = (20001, 20002)  # always free, in a network of their own
# TensorFlow's servers listen on every interface, whatever their address, and trust every caller. So
# the workers get a network that has only loopback, and processes that all end with this one.
PRIVATE_NETWORK = ("unshare", "--map-root-user", "--net", "--pid", "--kill-child")


def train() -> None:
    """Do one worker's share, as TF_CONFIG describes it."""
    import tensorflow as tf
    from mirrored_strategy import BATCH, EPOCHS, make_data, make_model

    strategy = tf.distribute.MultiWorkerMirroredStrategy()  # before any other op
    with strategy.scope():
        model = make_model()
        model.optimizer.build(model.trainable_variables)

    def replica_step(points: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            errors = tf.square(model(points, training=True) - targets)
            loss = tf.nn.compute_average_loss(errors, global_batch_size=BATCH)
        weights = model.trainable_variables
        model.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    step = tf.function(
        lambda batch: strategy.reduce("SUM", strategy.run(replica_step, batch), None)
    )
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    dataset = tf.data.Dataset.from_tensor_slices(make_data()).batch(BATCH).with_options(options)
    batches = strategy.experimental_distribute_dataset(dataset)
    losses = [sum(float(step(batch)) for batch in batches) / len(dataset) for _ in range(EPOCHS)]
    devices = " ".join(strategy.extended.worker_devices)
    sys.stdout.write(f"Replicas: {devices}\nLosses: {' '.join(map(str, losses))}\n")


def run_workers() -> int:
    """Start a worker for each port, and wait until all have ended or one has failed."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    cluster = {"worker": [f"127.0.0.1:{port}" for port in PORTS]}
    workers = []
    for index in range(len(PORTS)):
        task = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        environment = {**os.environ, "TF_CONFIG": task}
        workers.append(subprocess.Popen([sys.executable, __file__], env=environment))
    while None in (statuses := [worker.poll() for worker in workers]) and not any(statuses):
        time.sleep(0.1)
    return int(any(statuses))


if __name__ == "__main__":
    if "TF_CONFIG" in os.environ:
        train()
    elif sys.argv[1:] == ["--in-private-network"]:
        sys.exit(run_workers())
    else:
        os.execvp("unshare", [*PRIVATE_NETWORK, sys.executable, __file__, "--in-private-network"])
