"""Real servers for tests and benchmarks, on loopback. `.ci/install-services` installs them."""

import os
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, KafkaProducer

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "curvstream-tests"
USER, PASSWORD = "reader", "made-up-password"


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


def cached(name):
    """A folder that `.ci/install-services` fills. Its absence skips a test on a user's machine, and fails it in CI."""
    if not (CACHE / name).is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; run .ci/install-services")
    return CACHE / name


class Broker:
    """One Apache Kafka broker in KRaft mode: plain at `address`, TLS with SASL at `secure_address`."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address, self.secure_address, controller = (
            f"127.0.0.1:{port}" for port in (self.port, free_port(), free_port())
        )
        self.certificate, key, both = folder / "certificate.pem", folder / "key.pem", folder / "keystore.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-keyout", key, "-out", self.certificate], check=True, capture_output=True)
        both.write_text(key.read_text() + self.certificate.read_text())
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        self.properties = folder / "server.properties"
        self.properties.write_text(f"""
            node.id=1
            process.roles=broker,controller
            listeners=PLAINTEXT://{self.address},SASL_SSL://{self.secure_address},CONTROLLER://{controller}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@{controller}
            sasl.enabled.mechanisms=PLAIN
            listener.name.sasl_ssl.plain.sasl.jaas.config={login}
            ssl.keystore.type=PEM
            ssl.keystore.location={both}
            log.dirs={folder / "data"}
            log.cleaner.dedupe.buffer.size=2097152
            auto.create.topics.enable=false
            group.initial.rebalance.delay.ms=0
            group.min.session.timeout.ms=1000
            offsets.topic.num.partitions=1
            offsets.topic.replication.factor=1
            transaction.state.log.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
        """)
        self.java = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{cached('kafka')}/*"]
        storage = ["kafka.tools.StorageTool", "format", "-t", "Y3VydnN0cmVhbS10ZXN0cw", "-c", self.properties]
        subprocess.run([*self.java, *storage], check=True, capture_output=True)
        self.producer = None

    def start(self):
        self.process = subprocess.Popen([*self.java, "kafka.Kafka", self.properties])
        wait_until(lambda: listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, "the broker did not start"
        self.admin = KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=120_000)
        self.producer = KafkaProducer(bootstrap_servers=self.address)

    def stop(self):
        self.admin.close()
        self.producer.close()
        self.process.terminate()
        self.process.wait()

    def topic(self, partitions=1, name=None):
        """Create a topic, and return its name."""
        name = name or f"topic-{uuid.uuid4().hex}"
        self.admin.create_topics({name: {"num_partitions": partitions, "replication_factor": 1}})
        self.admin.wait_for_topics([name], timeout_ms=120_000)
        return name

    def url(self, topic):
        return f"kafka://{self.address}/{topic}"

    def send(self, topic, messages, partition=None):
        sent = [self.producer.send(topic, message, partition=partition) for message in messages]
        self.producer.flush()
        assert all(future.succeeded() for future in sent)


@pytest.fixture(scope="session")
def kafka(program, tmp_path_factory):
    program("java")
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield broker
    broker.stop()
