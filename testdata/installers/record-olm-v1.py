#!/usr/bin/env python3
"""Records OLM v1's operator-controller against a real kube-apiserver, all on loopback.

usage: record.py BINARIES OUTPUT

BINARIES holds etcd, kube-apiserver, kube-controller-manager and kubectl. If it holds no
operator-controller, that is built from the Go module proxy, which also gives upstream's CRDs and
RBAC. Needs Linux, go, openssl, unshare and PyYAML. The scenes take about three minutes.

Staged: this script (user lab-admin, agent lab-client/v1) sets the cluster up and plays catalogd,
the image registry and the operators' pods. There is no kubelet, and there are no Pod objects.
"""
import contextlib
import gzip
import hashlib
import http.server
import io
import json
import os
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import yaml

MODULE = "github.com/operator-framework/operator-controller@v1.5.1"
OLM = "olm.operatorframework.io"
RBAC = "rbac.authorization.k8s.io"
SYSTEM = "olmv1-system"
ADMIN, ONCALL, MANAGER = "lab-admin", "oncall", "system:kube-controller-manager"
AUDIT_POLICY = """\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages:
- RequestReceived
rules:
- level: None
  nonResourceURLs:
  - /healthz*
  - /readyz*
  - /livez*
  - /version
  - /openapi*
- level: Metadata
"""


def rule(group, resources, verbs, **more):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split(), **more}


def resource(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


NODES = rule("", "nodes", "get list")
WATCHED_NODES = rule("", "nodes", "get list watch")
CONFIGMAPS = rule("", "configmaps", "get list")
# OLM adds this rule when it turns `permissions` into a ClusterRole, so an installer must hold it.
NAMESPACES = rule("", "namespaces", "get list watch")
# Each package's versions, oldest first, with the rule of their clusterPermissions.
PACKAGES = {
    "healthy-operator": {"1.0.0": NODES, "1.1.0": WATCHED_NODES},
    "refused-operator": {"1.0.0": NODES},
    "lost-operator": {"1.0.0": NODES},
}


def say(message):
    print(time.strftime("%FT%TZ", time.gmtime()), message, flush=True)


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def wait_for(what, check):
    deadline = time.monotonic() + 120
    while not check():
        if time.monotonic() > deadline:
            sys.exit(f"timed out waiting for: {what}")
        time.sleep(2)
    say(what)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def stop(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def bundle_files(package, version, cluster_rule):
    """Returns a registry+v1 bundle: one Deployment, its permissions, and a planted Secret."""
    labels = {"app": package}
    deployment = {"replicas": 1, "selector": {"matchLabels": labels}, "template": {
        "metadata": {"labels": labels},
        "spec": {"serviceAccountName": package,
                 "containers": [{"name": "manager", "image": f"registry.example/{package}:v{version}"}]}}}
    csv = resource("operators.coreos.com/v1alpha1", "ClusterServiceVersion", f"{package}.v{version}", spec={
        "displayName": package, "version": version,
        "installModes": [{"type": "AllNamespaces", "supported": True}],
        "install": {"strategy": "deployment", "spec": {
            "clusterPermissions": [{"serviceAccountName": package, "rules": [cluster_rule]}],
            "permissions": [{"serviceAccountName": package, "rules": [CONFIGMAPS]}],
            "deployments": [{"name": package, "spec": deployment}]}}})
    prefix = "operators.operatorframework.io.bundle."
    return {
        "manifests/csv.yaml": csv,
        "manifests/secret.yaml": resource("v1", "Secret", f"{package}-credentials",
                                          stringData={"password": "hunter2-hunter2"}),
        "metadata/annotations.yaml": {"annotations": {
            prefix + "mediatype.v1": "registry+v1", prefix + "package.v1": package,
            prefix + "manifests.v1": "manifests/", prefix + "metadata.v1": "metadata/",
            prefix + "channels.v1": "stable"}},
    }


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def image_routes(package, version, files):
    """Returns what an OCI registry serves for a one-layer image, as {path: (media type, body)}."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for name, content in files.items():
            data = yaml.safe_dump(content).encode()
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    routes = {}

    def blob(kind, data):
        media_type = "application/vnd.oci.image." + kind
        routes[f"/v2/{package}/blobs/{digest(data)}"] = (media_type, data)
        return {"mediaType": media_type, "digest": digest(data), "size": len(data)}

    config = {"architecture": "amd64", "os": "linux", "config": {},
              "rootfs": {"type": "layers", "diff_ids": [digest(layer.getvalue())]}}
    media_type = "application/vnd.oci.image.manifest.v1+json"
    manifest = json.dumps({
        "schemaVersion": 2, "mediaType": media_type,
        "config": blob("config.v1+json", json.dumps(config).encode()),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer.getvalue(), mtime=0))]}).encode()
    for reference in f"v{version}", digest(manifest):
        routes[f"/v2/{package}/manifests/{reference}"] = (media_type, manifest)
    return routes


def serve_content(certificate, key):
    """Serves the catalog and the bundles over TLS. Returns the address and the catalog's digest."""
    routes = {"/v2/": ("application/json", b"{}")}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in routes:
                return self.send_error(404)
            media_type, body = routes[self.path]
            self.send_response(200)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    address = f"127.0.0.1:{server.server_port}"
    catalog = []
    for package, versions in PACKAGES.items():
        entries = []
        for version, cluster_rule in versions.items():
            name = f"{package}.v{version}"
            entries.append({"name": name, **({"replaces": entries[-1]["name"]} if entries else {})})
            routes.update(image_routes(package, version, bundle_files(package, version, cluster_rule)))
            catalog.append({
                "schema": "olm.bundle", "name": name, "package": package, "image": f"{address}/{package}:v{version}",
                "properties": [{"type": "olm.package", "value": {"packageName": package, "version": version}}]})
        catalog.append({"schema": "olm.package", "name": package, "defaultChannel": "stable"})
        catalog.append({"schema": "olm.channel", "name": "stable", "package": package, "entries": entries})
    lines = "".join(json.dumps(item) + "\n" for item in catalog).encode()
    routes["/catalogs/lab/api/v1/all"] = ("application/jsonl", lines)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return address, digest(lines)


class Lab:
    """A control plane, and the steps that the scenes are made of."""

    def __init__(self, binaries, work, cleanup):
        self.binaries, self.work, self.cleanup = binaries, work, cleanup
        self.tokens = {user: secrets.token_hex(16) for user in (ADMIN, ONCALL, MANAGER)}
        self.certificate, self.key = work / "ca/tls.crt", work / "tls.key"
        self.certificate.parent.mkdir()
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=lab",
            "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", self.key, "-out", self.certificate,
            stderr=subprocess.DEVNULL)
        self.tls = ssl.create_default_context(cafile=self.certificate)
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.audit_log = work / "audit.log"
        self.ended = threading.Event()
        cleanup.callback(self.ended.set)

    def write(self, name, text):
        (self.work / name).write_text(text)
        return self.work / name

    def environment(self, token):
        """Returns an environment in which a program sees this cluster alone."""
        kubeconfig = self.write(f"kubeconfig-{secrets.token_hex(4)}", json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": self.url, "certificate-authority": str(self.certificate)}}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}]}))
        return {"PATH": os.environ["PATH"], "HOME": str(self.work), "TMPDIR": str(self.work), "KUBECONFIG": str(kubeconfig)}

    def start(self, name, *command, env):
        with open(self.work / f"{name}.log", "wb") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=env, cwd=self.work)
        self.cleanup.callback(stop, process)
        return process

    def request(self, method, path, body=None, token=None, agent="lab-client/v1"):
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), method=method, headers={
            "Authorization": "Bearer " + (token or self.tokens[ADMIN]), "User-Agent": agent,
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls))
        with opener.open(request, timeout=30) as response:
            return json.load(response) if "json" in response.headers["Content-Type"] else {}

    def answers(self, path, **options):
        try:
            self.request("GET", path, **options)
        except urllib.error.URLError:
            return False
        return True

    def create(self, item):
        root = "/api/v1" if item["apiVersion"] == "v1" else "/apis/" + item["apiVersion"]
        namespace = item["metadata"].get("namespace")
        scope = f"/namespaces/{namespace}" if namespace else ""
        return self.request("POST", f"{root}{scope}/{item['kind'].lower()}s", item)

    def kubectl(self, user, *arguments):
        return run(self.binaries / "kubectl", *arguments, env=self.environment(self.tokens[user]))

    def token(self, namespace, account):
        reply = self.request("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token", {"spec": {}})
        return reply["status"]["token"]

    def grant(self, name, subject, rules):
        self.create(resource(RBAC + "/v1", "ClusterRole", name, rules=rules))
        self.create(resource(RBAC + "/v1", "ClusterRoleBinding", name, subjects=[subject],
                             roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": name}))

    def start_control_plane(self):
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.start("etcd", self.binaries / "etcd", "--data-dir=etcd", f"--listen-client-urls={etcd}",
                   f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}",
                   f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}", env={})
        run("openssl", "genrsa", "-out", self.work / "sa.key", "2048", stderr=subprocess.DEVNULL)
        self.write("policy.yaml", AUDIT_POLICY)
        self.write("tokens.csv", "".join(f"{token},{user},{user}{',system:masters' if user == ADMIN else ''}\n"
                                         for user, token in self.tokens.items()))
        self.start("kube-apiserver", self.binaries / "kube-apiserver", f"--etcd-servers={etcd}",
                   "--bind-address=127.0.0.1", f"--secure-port={self.port}",
                   f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={self.key}",
                   "--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none",
                   "--service-cluster-ip-range=10.96.0.0/16", "--authorization-mode=RBAC",
                   "--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--token-auth-file=tokens.csv",
                   "--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=sa.key",
                   "--service-account-signing-key-file=sa.key", "--audit-policy-file=policy.yaml",
                   f"--audit-log-path={self.audit_log}", env={})
        wait_for("kube-apiserver is ready", lambda: self.answers("/readyz"))
        self.grant(ONCALL, {"apiGroup": RBAC, "kind": "User", "name": ONCALL},
                   [rule(RBAC, "clusterrolebindings", "get list watch delete")])

    def start_controller_manager(self):
        env = self.environment(self.tokens[MANAGER])
        self.start("kube-controller-manager", self.binaries / "kube-controller-manager",
                   "--kubeconfig=" + env["KUBECONFIG"], "--leader-elect", "--secure-port=0",
                   "--use-service-account-credentials", "--controllers=garbagecollector,namespace,serviceaccount", env=env)

    def install_olm(self, source):
        """Creates upstream's CRDs and the controller's RBAC, and a catalog that says it is served."""
        for item in yaml.safe_load_all((source / "manifests/standard.yaml").read_text()):
            kind, name = item["kind"], item["metadata"]["name"]
            access = kind == "ServiceAccount" or item["apiVersion"].startswith(RBAC)
            if kind in ("Namespace", "CustomResourceDefinition") or access and name.startswith("operator-controller"):
                self.create(item)
        catalogs = f"/apis/{OLM}/v1/clustercatalogs"
        wait_for("the CRDs are served", lambda: self.answers(catalogs) and self.answers(f"/apis/{OLM}/v1/clusterextensions"))
        address, catalog_digest = serve_content(self.certificate, self.key)
        image = "registry.example/catalog"
        catalog = resource(OLM + "/v1", "ClusterCatalog", "lab",
                           spec={"source": {"type": "Image", "image": {"ref": image + ":latest"}}})
        created = self.create(catalog)["metadata"]["creationTimestamp"]
        self.request("PATCH", catalogs + "/lab/status", {"status": {
            "conditions": [{"type": "Serving", "status": "True", "reason": "Available", "message": "Serving",
                            "lastTransitionTime": created}],
            "lastUnpacked": created, "urls": {"base": f"https://{address}/catalogs/lab"},
            "resolvedSource": {"type": "Image", "image": {"ref": f"{image}@{catalog_digest}"}}}})

    def start_operator_controller(self, program):
        # It insists on a pod's token files, so it gets a mount namespace with a /var/run of its own.
        token = self.token(SYSTEM, "operator-controller-controller-manager")
        (self.work / "serviceaccount").mkdir()
        self.write("serviceaccount/token", token)
        self.write("serviceaccount/namespace", SYSTEM)
        as_pod = ("mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io"
                  ' && cp -r serviceaccount /var/run/secrets/kubernetes.io && exec "$@"')
        return self.start("operator-controller", "unshare", "--map-root-user", "--mount", "sh", "-c", as_pod, "sh",
                          program, "--leader-elect", "--health-probe-bind-address=0", f"--cache-path={self.work}/cache",
                          f"--catalogd-cas-dir={self.certificate.parent}", f"--pull-cas-dir={self.certificate.parent}",
                          env=self.environment(token))

    def add_extension(self, name, held_rules):
        """Creates an extension whose installer manages the bundle's kinds and holds held_rules."""
        installer, manage = f"{name}-installer", "create get list watch update patch delete"
        self.create(resource("v1", "Namespace", name))
        self.create(resource("v1", "ServiceAccount", installer, name))
        self.grant(installer, {"kind": "ServiceAccount", "name": installer, "namespace": name}, [
            rule(OLM, "clusterextensions/finalizers", "update", resourceNames=[name]),
            rule(RBAC, "clusterroles clusterrolebindings", manage),
            rule("", "serviceaccounts secrets", manage), rule("apps", "deployments", manage), *held_rules])
        self.create(resource(OLM + "/v1", "ClusterExtension", name, spec={
            "namespace": name, "serviceAccount": {"name": installer},
            "source": {"sourceType": "Catalog", "catalog": {"packageName": f"{name}-operator", "version": "1.0.0"}}}))
        say(f"{name}: created")

    def wait_for_status(self, name, text):
        path = f"/apis/{OLM}/v1/clusterextensions/{name}"
        wait_for(f"{name}: {text}", lambda: text in json.dumps(self.request("GET", path).get("status")))

    def play_pod(self, name):
        """Lists nodes every 2 s as the bundle's ServiceAccount, until the log ends."""
        token = self.token(name, f"{name}-operator")

        def loop():
            while not self.ended.wait(2):
                self.answers("/api/v1/nodes?limit=1", token=token, agent=f"{name}-operator/v1")

        threading.Thread(target=loop, daemon=True).start()


def play_scenes(lab, controller):
    for name in "healthy", "lost":
        lab.add_extension(name, [WATCHED_NODES, CONFIGMAPS, NAMESPACES])
        lab.wait_for_status(name, "Installed bundle")
        lab.play_pod(name)

    lab.add_extension("refused", [CONFIGMAPS, NAMESPACES])
    lab.wait_for_status("refused", "not currently held")
    if lab.answers("/apis/apps/v1/namespaces/refused/deployments/refused-operator"):
        say("refused: the Deployment was created all the same, so its pod runs")
        lab.play_pod("refused")
    lab.add_extension("unknown", [NODES, CONFIGMAPS, NAMESPACES])
    lab.wait_for_status("unknown", "no bundles found")
    time.sleep(25)

    say("healthy: upgrading")
    lab.request("PATCH", f"/apis/{OLM}/v1/clusterextensions/healthy", {"spec": {"source": {"catalog": {"version": "1.1.0"}}}})
    lab.wait_for_status("healthy", "healthy-operator.v1.1.0")
    time.sleep(50)

    # Of the two generated bindings, the one to lose is that which grants nodes.
    roles = lab.request("GET", f"/apis/{RBAC}/v1/clusterroles?labelSelector={OLM}/owner-name%3Dlost")["items"]
    [binding] = [role["metadata"]["name"] for role in roles if NODES in role["rules"]]
    stop(controller)
    say("operator-controller stopped")
    time.sleep(5)
    lab.kubectl(ONCALL, "delete", "clusterrolebinding", binding)
    say(f"lost: oncall deleted {binding}")
    time.sleep(52)


def save(lab, output):
    log = lab.audit_log.read_bytes()
    lab.ended.set()
    say("the log ends")

    def dump(*arguments):
        return lab.kubectl(ADMIN, "get", *arguments, "-o", "yaml")

    for name, data in {
        "audit-policy.yaml": AUDIT_POLICY.encode(),
        "audit/master-0-audit.log.gz": log[:log.rindex(b"\n") + 1],
        "objects/rbac.yaml.gz": dump("clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,namespaces", "-A"),
        "objects/clusterextensions.yaml": dump("clusterextensions"),
        "objects/release-secrets.yaml": dump("secrets", "-n", SYSTEM, "-l", "owner=operator-controller"),
    }.items():
        for private in str(lab.work), "eyJhbGci", "PRIVATE KEY", *lab.tokens.values():
            if private.encode() in data:
                sys.exit(f"{name} holds a token, a key or a local path")
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (output / name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


def find_or_build(binaries, source, work):
    if (binaries / "operator-controller").exists():
        return binaries / "operator-controller"
    say("building operator-controller")
    shutil.copytree(source, work / "source")
    run("chmod", "-R", "u+w", work / "source")
    run("nice", "go", "build", "-tags", "containers_image_openpgp", "-o", work / "operator-controller",
        "./cmd/operator-controller", cwd=work / "source", env={**os.environ, "CGO_ENABLED": "0"})
    return work / "operator-controller"


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    binaries, output = (Path(argument).resolve() for argument in sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        work = Path(folder)
        source = Path(json.loads(run("go", "mod", "download", "-json", MODULE, cwd=work))["Dir"])
        program = find_or_build(binaries, source, work)
        lab = Lab(binaries, work, cleanup)
        try:
            lab.start_control_plane()
            lab.install_olm(source)
            lab.start_controller_manager()
            play_scenes(lab, lab.start_operator_controller(program))
            save(lab, output)
        except BaseException:
            for log in sorted(set(work.glob("*.log")) - {lab.audit_log}):
                print(f"--- {log.name}", *log.read_text().splitlines()[-5:], sep="\n", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
