"""The GPU tests, and then the GPU benchmark: python scripts/gpu.py"""

import subprocess
import sys
from pathlib import Path

import torch

if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no NVIDIA GPU here.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__, flush=True)
    for command in (["-m", "pytest", "-q", "-m", "gpu or kernel"], ["scripts/benchmark.py", "gpu"]):
        if status := subprocess.run(
            [sys.executable, *command], cwd=Path(__file__).parents[1], check=False
        ).returncode:
            sys.exit(status)
