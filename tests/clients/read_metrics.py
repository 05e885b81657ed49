"""Prints a page of metrics as JSON, as Prometheus's own client library parses it."""

import json
import sys
import urllib.request

from prometheus_client.openmetrics.parser import text_string_to_metric_families

url, token = sys.argv[1:]
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
with direct.open(urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})) as answer:
    assert answer.headers.get_content_type() == "application/openmetrics-text"
    text = answer.read().decode()
values = {}
for family in text_string_to_metric_families(text):
    for sample in family.samples:
        labels = sorted(f"{key}={value}" for key, value in sample.labels.items())
        values[" ".join([sample.name, *labels])] = sample.value
print(json.dumps(values))
