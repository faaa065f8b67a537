"""Sessions of one server that wait for each other, as PostgreSQL's do for a row."""
import pytest

from support.locks import LockCase, holders_us, lock_report

POLL, SEND, KILL = "ep_poll_[k]", "send;sock_sendmsg_[k]", "kill;send_signal_[k]"


class Server(LockCase):
    def __init__(self, *sessions, comm="db"):
        super().__init__("client", source=None)
        for name in sessions:
            self.cpus[name] = len(self.cpus)
            self.add(f"thread {name} comm={comm if name != 'h' else 'db'}")
            self.add(f"0 cpu{self.cpus[name]} sw idle R>{name}")

    def request(self, time, name):
        return self.block(time - 2, time, name, f"main;read_command;wait;{POLL}", "client", SEND)

    def reply(self, time, name):
        return self.block(time - 2, time, "client", POLL, name, SEND)

    def signalled(self, start, end, name, waker, site="wait"):
        return self.block(start, end, name, f"{site};{POLL}", waker, KILL)


def charged(tmp_path, case):
    """{tid: microseconds}"""
    locks = lock_report(tmp_path, case).json()["locks"]
    for lock in locks:
        assert (lock["kind"], lock["evidence"]) == ("session-lock", "peer-signals")
    holders_us(*locks)
    return {holder["tid"]: holder["wait_ns"] / 1000 for lock in locks for holder in lock["holders"]}


def queue(**server):
    case = Server("h", "w1", "w2", **server).request(3, "h").request(8, "w1").request(18, "w2")
    return case.signalled(10, 100, "w1", "h").signalled(20, 130, "w2", "w1")


def test_sessions_behind_one_transaction(tmp_path):
    assert charged(tmp_path, queue()) == {102: 170, 103: 30}


def test_a_signal_from_another_program_releases_nothing(tmp_path):
    assert 102 not in charged(tmp_path, queue(comm="other"))


def lone_waiter(requests=3, site="wait", holder_serves=True):
    case = Server("h", "w")
    if holder_serves:
        case.request(3, "h")
    for i in range(requests):
        case.request(100 - 10 * i, "w")
    return case.signalled(110, 400, "w", "h", site).reply(410, "w")


def test_one_session_that_stops_between_a_request_and_its_reply(tmp_path):
    assert charged(tmp_path, lone_waiter()) == {102: 290}


@pytest.mark.parametrize("case", [
    lambda: lone_waiter().reply(105, "w"),
    lambda: lone_waiter(requests=1),
    lambda: lone_waiter(requests=0),
    lambda: lone_waiter(holder_serves=False),
], ids=["an idle listener", "a stream that signals feed", "a helper", "woken by a helper"])
def test_other_signals_between_a_servers_processes(tmp_path, case):
    assert charged(tmp_path, case()) == {}


def test_a_parent_is_no_peer(tmp_path):
    case = Server("h").add("1 h forks w / 2 cpu2 sw idle R>w").request(5, "h")
    case.cpus["w"] = 2
    case.request(80, "w").request(90, "w").signalled(110, 400, "w", "h").reply(410, "w")
    assert charged(tmp_path, case) == {}


def test_a_timer_that_checks_for_deadlocks_does_not_end_the_wait(tmp_path):
    case = Server("h", "w").request(3, "h").request(80, "w").request(90, "w")
    case.pause(110, 200, "w", f"wait;{POLL}").signalled(205, 400, "w", "h").reply(410, "w")
    assert charged(tmp_path, case) == {102: 290}


@pytest.mark.parametrize("site, check_us, waited_us", [
    ("main;lock_row;wait", 4000, 100_000), ("main;lock_row;wait", 20_000, 20_000),
    ("wait", 4000, 36_000)])
def test_a_slow_check_ends_the_wait_unless_the_call_site_tells(tmp_path, site, check_us, waited_us):
    case = Server("h", "w").request(3, "h").request(80, "w").request(90, "w")
    case.pause(110, 60_110, "w", f"{site};{POLL}")
    case.signalled(60_110 + check_us, 100_110, "w", "h", site).reply(100_120, "w")
    assert charged(tmp_path, case) == {102: waited_us}


@pytest.mark.parametrize("site, open_us", [("main;lock_row;wait", 100), ("lock_row;wait", None)])
def test_a_telling_call_site_also_finds_the_wait_that_has_not_ended(tmp_path, site, open_us):
    case = lone_waiter(site=site).add(f"500 sw w S>idle [{site};{POLL}] / 600 h sample")
    assert charged(tmp_path, case).get(None) == open_us


def test_a_call_site_that_mostly_waits_for_clients_tells_nothing(tmp_path):
    site = "main;read_command;wait"
    case = lone_waiter(site=site).block(420, 900, "w", f"{site};{POLL}", "client", SEND)
    assert charged(tmp_path, case) == {102: 290}


class RecordedAlone(Server):
    """The sessions without their client, as `trace-record -p` sees them."""

    def unseen(self, start, end, name, site):
        return self.add(f"{start} sw {name} S>idle [{site};{POLL}] / "
                        f"{end} cpu{self.cpus[name]} sw idle R>{name}")

    def request(self, time, name):
        return self.unseen(time - 2, time, name, "main;read_command;wait")

    def capture(self, **settings):
        return super().capture(tasks=[name for name in self.cpus if name != "client"],
                               recorded="sched_switch sched_waking switch-events", **settings)


def queue_recorded_alone(site):
    case = RecordedAlone("h", "w1", "w2").request(3, "h").request(8, "w1").request(18, "w2")
    return case.signalled(20, 130, "w2", "w1", site)


def test_a_queue_of_sessions_whose_clients_were_not_recorded(tmp_path):
    case = queue_recorded_alone("lock_row;wait").signalled(10, 100, "w1", "h", "lock_row;wait")
    assert charged(tmp_path, case) == {102: 90 + 80, 103: 30}


@pytest.mark.parametrize("site, first_us", [("main;lock_row;wait", 90), ("wait", 45)])
def test_an_unrecorded_alarm_does_not_end_a_wait_at_a_telling_site(tmp_path, site, first_us):
    case = queue_recorded_alone(site).unseen(10, 50, "w1", site).signalled(55, 100, "w1", "h", site)
    assert charged(tmp_path, case) == {102: first_us + 80, 103: 30}


def test_a_listener_whose_client_was_not_recorded_waits_for_no_lock(tmp_path):
    case = RecordedAlone("h", "w").request(3, "h").request(80, "w").request(90, "w")
    assert charged(tmp_path, case.signalled(110, 400, "w", "h")) == {}
