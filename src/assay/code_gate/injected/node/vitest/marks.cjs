// If a test's function did not return, its worker writes this file, since hooks can rewrite the test's result.
const path = require("node:path");

exports.unfinishedMark = (test) => path.join(__dirname, `unfinished-${encodeURIComponent(test.id)}`);
