// Compiles each deployed contract into artifacts/NAME.json. Run it through `make contracts`.
const fs = require("fs");
const path = require("path");
const solc = require("solc");

const deployed = ["Signalbox", "Maintenance"];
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
  outputSelection: Object.fromEntries(
    deployed.map((name) => [`${name}.sol`, { [name]: ["abi", "evm.bytecode.object"] }]),
  ),
};
const output = JSON.parse(solc.compile(JSON.stringify({ language: "Solidity", sources, settings })));
if (output.errors) {
  output.errors.forEach((error) => console.error(error.formattedMessage));
  process.exit(1);
}
for (const name of deployed) {
  const { abi, evm } = output.contracts[`${name}.sol`][name];
  const entries = abi.map((entry) => "  " + JSON.stringify(entry)).join(",\n");
  fs.writeFileSync(
    path.join(__dirname, "artifacts", `${name}.json`),
    `{"abi": [\n${entries}\n],\n"bytecode": "0x${evm.bytecode.object}"}\n`,
  );
}
