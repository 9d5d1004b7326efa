"""Runs the Redis server that the arguments name on loopback, loads it, and prints what it holds."""

import socket
import subprocess
import sys
import time

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = str(probe.getsockname()[1])
address = ["-h", "127.0.0.1", "-p", port]


def ask(*words):
    return subprocess.run(["redis-cli", *address, *words], capture_output=True, text=True).stdout


settings = ["--bind", "127.0.0.1", "--port", port, "--save", ""]
with subprocess.Popen(sys.argv[1:] + settings, stdout=subprocess.DEVNULL) as server:
    try:
        deadline = time.monotonic() + 60
        while ask("ping") != "PONG\n":
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("the server did not start")
            time.sleep(0.01)
        subprocess.run(["redis-benchmark", *address, "-n", "200000", "-P", "16", "-t",
                        "set,get,incr,lpush"], stdout=subprocess.DEVNULL, timeout=600, check=True)
        print(ask("get", "counter:__rand_int__"), ask("llen", "mylist"))
        ask("shutdown")
        sys.exit(server.wait(120))
    finally:
        server.terminate()
