"""One alert for one event, however many windows and signals show it; then its updates and its end."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

from curvstream.detect.finding import LISTED, Finding
from curvstream.detect.monitor import Verdict, settling_windows
from curvstream.detect.results import Record, Results
from curvstream.settings import Settings

SEVERITIES = ("low", "medium", "high", "critical")
_INVOLVED = 20_000
_MOST_OPEN = 20


@dataclass
class Incident:
    record: Record  # the alert's fields as they now stand
    involved: list[str]
    age: int = 0
    quiet: int = 0
    accepted: bool = False  # it has become the new normal. It is kept until it fades, so that it does not alert again

    def event(self, event: str, time: int, **more: object) -> Record:
        return {"id": self.record["id"], "event": event} | self.record | {"time": time} | more

    def absorb(self, finding: Finding, verdict: Verdict, time: int, results: Results) -> None:
        """Add a later window's finding, and send an update if that tells the operator something."""
        if self.accepted:
            return
        self.involved = list(dict.fromkeys(self.involved + finding.involved))[-_INVOLVED:]
        old = self.record
        listed = {entry["host"] for entry in old["hosts"]}
        score = max(old["score"], verdict.score)
        self.record = old | {
            "kind": "shift" if verdict.shift_onset is not None else old["kind"],
            "severity": max(old["severity"], _severity(verdict), key=SEVERITIES.index),
            "signals": list(dict.fromkeys(old["signals"] + verdict.remarkable)),
            "hosts": (old["hosts"] + [entry for entry in finding.hosts if entry["host"] not in listed])[: 5 * LISTED],
        }
        changed = self.record != old
        edges = old["edges"] + [edge for edge in finding.edges if edge not in old["edges"]]
        self.record |= {"score": score, "edges": edges[: 5 * LISTED]}
        if changed:
            results.incidents.append(self.event("update", time))


@dataclass
class Incidents:
    current: list[Incident] = field(default_factory=list)

    @property
    def active(self) -> int:
        return sum(not incident.accepted for incident in self.current)

    def follow(
        self,
        verdict: Verdict,
        finding: Finding | None,
        picture: Callable[[Finding], Record],
        end: int,
        settings: Settings,
        results: Results,
    ) -> Incident | None:
        """Open or update the incident that this window belongs to, if any."""
        incident = self._owner(verdict, finding)
        if finding and incident:
            incident.absorb(finding, verdict, end, results)
        elif finding and verdict.causes:
            incident = Incident(_alert(verdict, finding, end, settings), finding.involved)
            self.current.append(incident)
            results.alerts.append(incident.record)
            results.incidents.append(incident.event("open", end, picture=picture(finding)))
        for other in self.current:
            other.age, other.quiet = other.age + 1, 0 if other is incident else other.quiet + 1
        return incident

    def settle(self, end: int, settings: Settings, results: Results) -> list[Incident]:
        """Resolve the incidents that have ended, and those that have lasted so long that they are the new normal."""
        patience = min(max(6 * 3600 // settings.step_seconds, 3), 24) + settings.steps_per_window - 1
        resolved = []
        for incident in self.current:
            if not incident.accepted and (incident.quiet >= patience or incident.age >= settling_windows(settings)):
                incident.accepted = True
                reason = "ended" if incident.quiet >= min(patience, 3) else "new_normal"
                results.incidents.append(incident.event("resolve", end, reason=reason))
                resolved.append(incident)
        self.current = [incident for incident in self.current if incident.quiet < patience]
        return resolved

    def _owner(self, verdict: Verdict, finding: Finding | None) -> Incident | None:
        """Only a spike by other hosts is a second event. All else that happens during an incident is part of it."""
        active = [incident for incident in reversed(self.current) if not incident.accepted]
        if finding and len(finding.culprits):
            for incident in reversed(self.current):
                shared = set(finding.involved).intersection(incident.involved)
                if finding.involved[0] in shared or (
                    not incident.accepted and 3 * len(shared) >= len(finding.involved)
                ):
                    return incident
            if verdict.spike and len(active) < _MOST_OPEN:
                return None
        lasting = set(verdict.lasting)
        return next((found for found in active if verdict.causes or lasting & set(found.record["signals"])), None)


def _alert(verdict: Verdict, finding: Finding, end: int, settings: Settings) -> Record:
    identity = f"{end} {settings.window} {[entry['host'] for entry in finding.hosts[:3]]}"
    onset = verdict.shift_onset
    return {
        "id": hashlib.sha256(identity.encode()).hexdigest()[:12],
        "time": end,
        "onset": end - settings.step_seconds if onset is None else int(onset),
        "kind": "spike" if onset is None else "shift",
        "severity": _severity(verdict),
        "score": verdict.score,
        "signals": verdict.remarkable,
        "summary": finding.summary,
        "hosts": finding.hosts,
        "edges": finding.edges,
    }


def _severity(verdict: Verdict) -> str:
    """By how many powers of ten the window is rarer than a spike needs to be."""
    return SEVERITIES[sum(verdict.score - verdict.threshold >= margin for margin in (0, 2, 5))]
