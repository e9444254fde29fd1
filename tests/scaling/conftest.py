"""Tests that take `client` run on worker processes. The others run the same tasks on threads, which is quicker."""

import pytest

pytest.importorskip("distributed", reason="needs the dask extra")

from cartwheel.data.distributed.connections import connected, local_cluster


@pytest.fixture(scope="package")
def cluster():
    with local_cluster(2, threads=1) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with connected(cluster) as client:
        client.wait_for_workers(2)
        yield client
