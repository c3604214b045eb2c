// Compiles Signalbox.sol into artifacts/Signalbox.json. Run it through `make contracts`.
const fs = require("fs");
const path = require("path");
const solc = require("solc");

const sources = Object.fromEntries(
  fs
    .readdirSync(__dirname)
    .filter((name) => name.endsWith(".sol"))
    .map((name) => [name, { content: fs.readFileSync(path.join(__dirname, name), "utf8") }]),
);
const settings = {
  evmVersion: "shanghai", // the fork that nodes/ledger/evm.py executes
  viaIR: true,
  optimizer: { enabled: true, runs: 1000 },
  metadata: { appendCBOR: false }, // so that a comment does not change the genesis hash
  outputSelection: { "Signalbox.sol": { Signalbox: ["abi", "evm.bytecode.object"] } },
};
const output = JSON.parse(solc.compile(JSON.stringify({ language: "Solidity", sources, settings })));
if (output.errors) {
  output.errors.forEach((error) => console.error(error.formattedMessage));
  process.exit(1);
}
const { abi, evm } = output.contracts["Signalbox.sol"].Signalbox;
const entries = abi.map((entry) => "  " + JSON.stringify(entry)).join(",\n");
fs.writeFileSync(
  path.join(__dirname, "artifacts", "Signalbox.json"),
  `{"abi": [\n${entries}\n],\n"bytecode": "0x${evm.bytecode.object}"}\n`,
);
