"""Updates a long-lived message and now and then copies it to free its arena, after cylc/cylc-uiserver#682."""

import itertools
import time

from google.protobuf.struct_pb2 import Struct

state = Struct()
state.update({f"task{number}": "waiting" for number in range(20)})

try:
    for tick in itertools.count(1):
        for name in state:
            state[name] = f"running since tick {tick:08}"
        if tick % 150 == 0:
            state = Struct.FromString(state.SerializeToString())
        if tick % 1000 == 0:
            print(f"tick {tick}: {state.ByteSize()} bytes on the wire", flush=True)
        time.sleep(0.001)
except KeyboardInterrupt:
    print("Stopped.")
