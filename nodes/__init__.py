"""Everything that runs at one organisation."""

import os

# eth-hash would otherwise pick pycryptodome, which takes several times as long per short input.
os.environ.setdefault("ETH_HASH_BACKEND", "pysha3")
