"""One of Debian's OpenStack services on a new database. Debian's own Python runs this file.

Arguments: the service, its settings file, and the descriptor of a socket that already listens.
"""

import os
import site
import sqlite3
import sys
import uuid


def keystone(settings):
    from keystone import server
    from keystone.cmd.bootstrap import Bootstrapper
    from keystone.common.sql import upgrades
    from keystone.server.flask import application, core

    server.configure(config_files=[settings])
    upgrades.offline_sync_database_to_version()
    first = Bootstrapper()
    first.admin_username = first.project_name = first.admin_role_name = "admin"
    first.admin_password, first.service_name = os.environ["ADMIN_PASSWORD"], "keystone"
    first.public_url, first.region_id = os.environ["KEYSTONE_URL"], "RegionOne"
    first.bootstrap()
    return core.setup_app_middleware(application.application_factory())


def placement(_):
    from placement import wsgi

    return wsgi.init_application()


def glance(settings):
    import glance_store
    from glance import async_
    from glance.common import config, wsgi_app
    from glance.db.sqlalchemy import api, models

    wsgi_app.CONF([], project="glance", default_config_files=[settings])
    async_.set_threadpool_model("eventlet")
    glance_store.register_opts(wsgi_app.CONF)
    glance_store.create_stores(wsgi_app.CONF)
    models.register_models(api.get_engine())
    return config.load_paste_app("glance-api")


def neutron(settings):
    from neutron.common import config
    from neutron.db.migration.models import head
    from neutron.objects import register_objects
    from neutron.tests.unit.plugins.ml2.drivers.mechanism_logger import LoggerMechanismDriver
    from neutron_lib.db import api

    def bind_port(_, port):  # There is no switch to plug it into.
        port.set_binding(port.segments_to_bind[0]["id"], "ovs", {}, status="ACTIVE")

    LoggerMechanismDriver.bind_port = bind_port
    config.register_common_config_options()
    config.init([], default_config_files=[settings])
    config.setup_logging()
    head.get_metadata().create_all(api.CONTEXT_WRITER.get_engine())  # Its migrations need MySQL.
    register_objects()
    return config.load_paste_app("neutron")


def nova(settings):
    """With its conductor, scheduler and compute service, which then need no message broker."""
    from nova import config, context, objects, service
    from nova.db import migration
    from oslo_log import log
    from paste import deploy

    objects.register_all()
    config.parse_args(["nova"], default_config_files=[settings])
    log.setup(config.CONF, "nova")
    admin, database = context.get_admin_context(), config.CONF.database.connection
    migration.db_sync(database="api")
    migration.db_sync(database="main")
    path = database.removeprefix("sqlite:///")
    sqlite3.connect(path).backup(sqlite3.connect(f"{path}0"))  # For servers that found no host.
    for cell_id, url in (
        (objects.CellMapping.CELL0_UUID, f"{database}0"),
        (uuid.uuid4(), database),
    ):
        where = {"database_connection": url, "transport_url": config.CONF.transport_url}
        cell = objects.CellMapping(admin, uuid=str(cell_id), name=str(cell_id), **where)
        cell.create()
    for name in ("conductor", "scheduler", "compute"):
        service.Service.create(binary=f"nova-{name}", topic=name).start()
    objects.host_mapping.discover_hosts(admin)
    return deploy.loadapp(f"config:{config.CONF.wsgi.api_paste_config}", name="osapi_compute")


def main():
    name, settings, descriptor = sys.argv[1:]
    del sys.argv[1:]
    site.addsitedir(os.environ["PYTHONPATH"])  # For the packages that come with a .pth file.
    import eventlet

    eventlet.monkey_patch()
    from eventlet import wsgi
    from eventlet.green import socket

    application = globals()[name](settings)
    wsgi.server(socket.fromfd(int(descriptor), socket.AF_INET, socket.SOCK_STREAM), application)


if __name__ == "__main__":
    main()
