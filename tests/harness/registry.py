"""A package registry on loopback, for cargo, npm and pip, that notes every request."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tarball(folder, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode = len(text.encode()), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server.registry
        registry.requests.append((self.command, self.path))
        registry.credentials.extend(self.headers.get_all("Authorization", []))
        body = registry.files.get(self.path)
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "text/plain")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body or b"")

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Registry:
    def __init__(self, project):
        self.files, self.requests, self.credentials = {}, [], []
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.registry = self
        self.address = f"127.0.0.1:{server.server_port}"
        self.url = f"http://{self.address}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        project.cleanup.callback(server.server_close)
        project.cleanup.callback(server.shutdown)

    def downloads(self):
        return [path for _, path in self.requests if path.endswith((".crate", ".tgz", ".whl"))]

    def add_crate(self, name, version, source):
        """Served by the index at /cargo/index/. The name needs four letters or more."""
        manifest = f'[package]\nname = "{name}"\nversion = "{version}"\nedition = "2021"\n'
        crate = tarball(f"{name}-{version}", {"Cargo.toml": manifest, "src/lib.rs": source})
        checksum = hashlib.sha256(crate).hexdigest()
        entry = {"name": name, "vers": version, "deps": [], "features": {}, "cksum": checksum}
        config = {"dl": self.url + "/cargo/files/{crate}-{version}.crate"}
        self.files["/cargo/index/config.json"] = json.dumps(config).encode()
        self.files[f"/cargo/index/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(entry).encode()
        self.files[f"/cargo/files/{name}-{version}.crate"] = crate

    def add_npm_package(self, name, version, source, **fields):
        """Served by the registry at /npm/."""
        manifest = {"name": name, "version": version} | fields
        path = f"/npm/{name}/-/{name}-{version}.tgz"
        self.files[path] = tarball(
            "package", {"package.json": json.dumps(manifest), "index.js": source}
        )
        versions = {version: manifest | {"dist": {"tarball": self.url + path}}}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.files[f"/npm/{name}"] = json.dumps(listing).encode()

    def add_wheel(self, name, source):
        """Served by the index at /python/simple/. Its command calls `main`."""
        about = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
            "RECORD": "",
        }
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as wheel:
            wheel.writestr(f"{name}.py", source)
            for file, text in about.items():
                wheel.writestr(f"{name}-1.0.dist-info/{file}", text)
        file = f"{name}-1.0-py3-none-any.whl"
        self.files[f"/python/files/{file}"] = packed.getvalue()
        self.files[f"/python/simple/{name}/"] = f'<a href="../../files/{file}">{file}</a>'.encode()
