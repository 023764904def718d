"""Runs stages of commands, two commands at a time. It imports nothing heavy, since CmdStan and JAGS pay for it."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

if __name__ == "__main__":
    with ThreadPoolExecutor(max_workers=2) as pool:
        for stage in json.loads(sys.argv[1]):
            list(pool.map(subprocess.check_call, stage))
