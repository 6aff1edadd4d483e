"""A small HTTP server on loopback, and `openssl ts` as a time-stamp authority behind one."""

import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

_AUTHORITY = """
[req]
distinguished_name = name
[name]
[root]
basicConstraints = critical, CA:true
keyUsage = keyCertSign
[signer]
extendedKeyUsage = critical, timeStamping
[tsa]
default_tsa = local
[local]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


@contextmanager
def serving(answer):
    """Yields the address. `answer(path, headers, body)` gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self.path, self.headers, sent)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Authority:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "root.pem"
        (folder / "ts.cnf").write_text(_AUTHORITY)
        for name, issuer in (("root", ""), ("signer", "-CA root.pem -CAkey root.key")):
            self.openssl(
                f"req -x509 -config ts.cnf -extensions {name} -subj /CN={name} {issuer} -nodes "
                f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {name}.key -out {name}.pem"
            )

    def openssl(self, arguments):
        command = ["openssl", *arguments.split()]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def answer(self, path, headers, query):
        (self.folder / "query").write_bytes(query)
        return 200, {}, self.openssl("ts -reply -config ts.cnf -queryfile query")
