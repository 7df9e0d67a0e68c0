// Sends `fetch`, `http` and `https` through Bailiwick's proxy, in a Node too old to do so itself.
"use strict";

const proxyUrl = process.env.HTTPS_PROXY;
if (proxyUrl && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  install(new URL(proxyUrl));
}

function install(proxy) {
  const http = require("node:http");
  const https = require("node:https");
  const net = require("node:net");

  function tunnel(host, port, done) {
    const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
    // A client that names itself gets a refusal as an ordinary response.
    const headers = { host: path, "user-agent": "node" };
    const createConnection = () => net.connect(proxy.port, proxy.hostname);
    http
      .request({ method: "CONNECT", path, headers, createConnection })
      .once("connect", (response, socket) => {
        if (response.statusCode === 200) return done(null, socket);
        socket.destroy();
        done(new Error(response.statusMessage));
      })
      .once("error", done)
      .end();
  }

  // A server inside the sandbox comes first, and the proxy itself is one.
  function reach(host, port, done) {
    if (!/^(localhost|127(\.\d+){3}|::1)$/.test(host)) return tunnel(host, port, done);
    const socket = net.connect({ host, port });
    const goOutside = () => tunnel(host, port, done);
    socket.once("error", goOutside);
    socket.once("connect", () => done(null, socket.off("error", goOutside)));
  }

  for (const { Agent } of [http, https]) {
    const direct = Agent.prototype.createConnection;
    Agent.prototype.createConnection = function (options, done, ...rest) {
      const isUsual = typeof done === "function" && options?.port;
      if (!isUsual || options.socket || options.socketPath) {
        return Reflect.apply(direct, this, [options, done, ...rest]);
      }
      reach(options.host ?? "localhost", options.port, (error, socket) => {
        if (error || Agent === http.Agent) return done(error, socket);
        done(null, direct.call(this, { ...options, socket }));
      });
    };
  }

  function connectForFetch({ hostname, port, protocol }, done) {
    const host = hostname.replace(/^\[|\]$/g, "");
    const isSecure = protocol === "https:";
    reach(host, port || (isSecure ? 443 : 80), (error, socket) => {
      if (error || !isSecure) return done(error, socket);
      const servername = net.isIP(host) ? undefined : host;
      const secure = require("node:tls").connect({ socket, host, servername });
      secure.once("error", done);
      secure.once("secureConnect", () => done(null, secure.off("error", done)));
    });
  }

  // Node loads its fetch only when it is used, and most programs never do.
  const nativeFetch = globalThis.fetch;
  const dispatcher = Symbol.for("undici.globalDispatcher.1");
  let isRouted = false;
  if (!nativeFetch) return;
  globalThis.fetch = function fetch(...request) {
    if (!isRouted) {
      isRouted = true;
      new Headers();
      const Dispatcher = globalThis[dispatcher]?.constructor;
      if (Dispatcher?.name === "Agent") {
        globalThis[dispatcher] = new Dispatcher({ connect: connectForFetch });
      }
    }
    return nativeFetch(...request);
  };
}
