"""A moto server, with what EC2 documents and moto leaves out, and lab nodes as its instances."""

import io
import threading
from collections import defaultdict
from contextlib import contextmanager

import botocore.session
import yaml
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ec2 import ec2_backends
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug import Request, Response

from provision.lab.options import USER
from tests.clouds.accounts import AWS_KEY, use_dummy_account
from tests.clouds.serving import served
from tests.lab.nodes import ssh

REGION = "us-east-1"
PUBLIC_ADDRESS, PRIVATE_ADDRESS = "127.0.2.1", "127.0.0.1"
KEY_DELAY_SECONDS = 1  # sshd answers this long before the key is in place.


class Ec2:
    def __init__(self, folder, lab):
        self.folder, self.lab = folder, lab
        self.backend = ec2_backends[DEFAULT_ACCOUNT_ID][REGION]
        self.actions = []
        self.faults = defaultdict(list)  # By action: errors for its next calls, None for success.
        self.unlisted = 0  # How many listings are yet to show no instance at all.
        self._moto = create_backend_app("ec2")
        self._tokens = {}
        self._boots = []

    def file(self, name="cloud.yml", /, **keys):
        image = next(ami.id for ami in self.backend.amis.values() if ami.architecture == "x86_64")
        usual = {"provider": "ec2", "region": REGION, "image": image, "size": "c5.large"}
        (self.folder / name).write_text(yaml.safe_dump(usual | {"user": USER} | keys))
        return self.folder / name

    @property
    def instances(self):
        return [each for each in self.backend.all_instances() if each.state != "terminated"]

    @property
    def groups(self):
        return [each for each in self.backend.describe_security_groups() if each.name != "default"]

    def resources(self):
        return [*self.instances, *self.groups, *self.backend.key_pairs]

    def subnet(self, *, has_gateway):
        """In a new VPC. Like all but the default ones, it gives no public address unasked."""
        client = self.client()
        vpc = client.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        subnet = client.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
        gateway = client.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        client.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
        table = client.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
        client.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
        if has_gateway:
            client.associate_route_table(RouteTableId=table, SubnetId=subnet)
        return subnet

    def client(self):
        return botocore.session.get_session().create_client("ec2", REGION)

    def reclaim(self, name):
        """As EC2 takes a spot instance back."""
        (instance,) = (each for each in self.instances if _node(each) == name)
        self.backend.terminate_instances([instance.id])
        self.lab.kill(name)

    def settle(self):
        while self._boots:
            self._boots.pop().join()

    @Request.application
    def __call__(self, request):
        request.environ["wsgi.input"] = io.BytesIO(request.get_data())  # moto reads it again.
        form = request.form
        action, token = form["Action"], form.get("ClientToken")
        self.actions.append(action)
        if f"Credential={AWS_KEY}/" not in request.headers["Authorization"]:
            return _error(401, "AuthFailure")
        if action == "RunInstances" and _names_network_twice(form):
            return _error(400, "InvalidParameterCombination")
        faults = [] if "DryRun" in form else self.faults[action]
        if faults and (fault := faults.pop(0)):
            return _error(*fault)
        if action == "DeleteSecurityGroup" and self._is_in_use(form["GroupId"]):
            return _error(400, "DependencyViolation")
        if action == "DescribeInstances" and self.unlisted:
            self.unlisted -= 1
            return Response("<DescribeInstancesResponse/>")
        if token in self._tokens:
            instance, answer = self._tokens[token]
            spent = instance.state == "terminated"
            return _error(400, "IdempotentInstanceTerminated") if spent else Response(answer)
        return self._pass_on(request, token)

    def _pass_on(self, request, token):
        before = self.instances
        response = Response.from_app(self._moto, request.environ, buffered=True)
        for instance in (each for each in self.instances if each not in before):
            self._tokens[token] = (instance, response.data)
            self._start(instance, request.form)
        for instance in before:
            if self.lab and instance.state == "terminated":
                self.settle()
                self.lab.kill(_node(instance))
        return response

    def _is_in_use(self, group):
        return any(own.id == group for each in self.instances for own in each.security_groups)

    def _start(self, instance, form):
        """Never moto's own addresses, which are real ones of Amazon's."""
        interface = instance.nics[0]
        if not self.lab:
            by_default = str(interface.subnet.map_public_ip_on_launch).lower()
            is_public = form.get("NetworkInterface.1.AssociatePublicIpAddress", by_default)
            interface.public_ip = PUBLIC_ADDRESS if is_public == "true" else None
            interface.private_ip_address = PRIVATE_ADDRESS
            return
        (machine,) = (node for node in self.lab.layout.nodes if node.name == _node(instance))
        interface.public_ip = machine.login_address
        interface.private_ip_address = str((machine.lan or machine.control).ip)
        self.lab.boot(machine.name)
        key = self.backend.key_pairs[instance.key_name].material_public.decode()
        install = [self.lab, machine.name, "mkdir -p .ssh; cat > .ssh/authorized_keys"]
        self._boots.append(threading.Timer(KEY_DELAY_SECONDS, ssh, install, {"stdin": key}))
        self._boots[-1].start()


@contextmanager
def running_ec2(monkeypatch, folder, lab=None):
    """The lab's nodes are switched off until an instance of their name is made."""
    cloud = Ec2(folder, lab)
    if lab:
        lab.kill()
    try:
        with served(cloud) as address:
            use_dummy_account(monkeypatch, folder, address)
            yield cloud
    finally:
        cloud.settle()
        cloud.backend.reservations.clear()
        cloud.backend.key_pairs.clear()
        for group in cloud.groups:
            del cloud.backend.groups[group.vpc_id][group.id]


def _names_network_twice(form):
    """An interface's subnet and groups cannot be given for the instance too."""
    for_instance = "SubnetId" in form or "SecurityGroupId.1" in form
    return for_instance and "NetworkInterface.1.DeviceIndex" in form


def _node(instance):
    return {tag["key"]: tag["value"] for tag in instance.get_tags()}.get("rayrig:node")


def _error(status, code):
    error = f"<Error><Code>{code}</Code><Message>As the test asked</Message></Error>"
    return Response(f"<Response><Errors>{error}</Errors></Response>", status)
