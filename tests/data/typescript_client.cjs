// Reads each path given, with the official TypeScript SDK, and prints the results as JSON.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const {
  StreamableHTTPClientTransport,
} = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main([url, token, ...paths]) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  // Listing makes the SDK check each later result against its tool's output schema.
  await client.listTools();
  const results = [];
  for (const path of paths) {
    results.push(await client.callTool({ name: "files__read_text_file", arguments: { path } }));
  }
  await client.close();
  console.log(JSON.stringify(results));
}

main(process.argv.slice(2));
