"""The Solidity contracts, their compiled artifact and a typed web3 client for each."""
