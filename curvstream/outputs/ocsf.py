"""Incident events as OCSF Detection Findings."""

from ipaddress import ip_address

from curvstream.detect.results import Record

_CLASS = 2004
_ACTIVITIES = {"open": (1, "Create"), "update": (2, "Update"), "resolve": (3, "Close")}
_STATUSES = {"open": (1, "New"), "update": (2, "In Progress"), "resolve": (4, "Resolved")}
SEVERITIES = {"low": 2, "medium": 3, "high": 4, "critical": 5}


def event_id(event: Record) -> str:
    """Names one event of one incident, however often it is sent."""
    return f"{event['id']}:{event['event']}:{event['time']}"


def finding(event: Record) -> Record:
    """The finding for one line of `incidents.jsonl`."""
    activity, status = _ACTIVITIES[event["event"]], _STATUSES[event["event"]]
    return {
        "category_uid": 2,
        "category_name": "Findings",
        "class_uid": _CLASS,
        "class_name": "Detection Finding",
        "activity_id": activity[0],
        "activity_name": activity[1],
        "type_uid": _CLASS * 100 + activity[0],
        "status_id": status[0],
        "status": status[1],
        "severity_id": SEVERITIES[event["severity"]],
        "severity": event["severity"].title(),
        "time": round(event["time"] * 1000),
        "start_time": round(event["onset"] * 1000),
        "message": event["summary"],
        "metadata": {
            "version": "1.3.0",
            "uid": event_id(event),
            "product": {"name": "curvstream", "vendor_name": "curvstream"},
        },
        "finding_info": {
            "uid": event["id"],
            "title": f"A {event['kind']} in the network's structure",
            "desc": event["summary"],
            "types": event["signals"],
        },
        "resources": [{"name": host["host"], "type": "Host", "data": host} for host in event["hosts"]],
        "evidences": [
            {"src_endpoint": _endpoint(edge["src"]), "dst_endpoint": _endpoint(edge["dst"], edge.get("port"))}
            for edge in event["edges"]
        ],
        "unmapped": {"score": event["score"]},
    }


def _endpoint(host: str, port: object = None) -> Record:
    try:
        endpoint: Record = {"ip": str(ip_address(host))}
    except ValueError:
        endpoint = {"name": host}
    return endpoint | ({"port": port} if isinstance(port, int) and port < 1 << 16 else {})
