"""A py-evm replica that agrees on blocks with its peers by QBFT."""
