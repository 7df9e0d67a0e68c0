const assert = require("node:assert");
const test = require("node:test");
const ms = require("ms");

test("a receipt lasts two days", () => assert.equal(ms("2d"), 172800000));
