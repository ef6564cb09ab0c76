// Starts `tomc lsp`, which must be on the PATH.
const { LanguageClient } = require("vscode-languageclient/node");

const client = new LanguageClient("tomc", { command: "tomc", args: ["lsp"] }, { documentSelector: ["tom"] });

exports.activate = () => client.start();
exports.deactivate = () => client.stop();
