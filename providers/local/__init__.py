"""Small Llama models on the CPU, with no key and no server.

`request` and `files` are light to import; `model` needs the `local` extra.
"""

import os

# onnxruntime reports usage to its vendor unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
