"""Small Llama models on the CPU, with no key and no server.

`request` and `files` are light to import; `model` needs the `local` extra.
"""

import os

# onnxruntime and the hub client report usage to their vendors unless told otherwise before import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
