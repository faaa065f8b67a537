"""A hog and the server that it starves wait behind each other. Only one of them is the culprit."""
from support.machine import CONNECT
from support.reports import name_of, report, stalls
from support.stories import POLL, RECEIVE, SEND, SLEEP, TIMER, Story


def served(*threads):
    """A story in which db, on CPU 0, has answered its first request after 2 ms."""
    story = Story("db cgroup=/db", "client cgroup=/web", *threads)
    story.at(0, "cpu0 sw idle R>db", "cpu1 sw idle R>client")
    return story.sleep("db", .5, 1, f"main;{POLL}", 0, waker="client", by=CONNECT)


def test_a_server_that_never_rests_is_still_no_hog(tmp_path):
    story = served(*(f"zip-{n} cgroup=/logs" for n in range(6)))
    for turn, at in enumerate(range(20, 3000, 40)):
        story.sleep("client", at - 18, at + 21, f"main;{RECEIVE}", 1, waker="db", by=SEND)
        story.at(at, f"cpu0 sw db R>zip-{turn % 6}").at(at + 20, f"cpu0 sw zip-{turn % 6} R>db")
    assert [name[:3] for _, name in stalls(*story.write(tmp_path))] == ["zip"]


def test_the_parent_of_a_storm_is_no_victim_of_the_server(tmp_path):
    story = served("xargs cgroup=/audit")
    story.at(2, "cpu0 sw db R>xargs").at(3, f"cpu0 sw xargs S>db [main;{SLEEP}]")
    for turn, at in enumerate(range(20, 3000, 100)):
        children = [f"sum-{turn}-{n}" for n in range(3)]
        story.at(at - 14, "cpu0 db wakes xargs target=0")
        story.at(at, "cpu0 sw db R>xargs")
        for child in children:
            story.at(at + 1, f"cpu0 xargs forks {child} comm=md5sum",
                     f"cpu0 xargs sched_wakeup_new {child} target=0")
        story.at(at + 2, f"cpu0 sw xargs S>db [main;{SLEEP}]")
        story.at(at + 40, f"cpu0 sw db R>{children[0]}")
        for n, (child, then) in enumerate(zip(children, [*children[1:], "db"]), 1):
            story.at(at + 40 + 15 * n, f"cpu0 {child} exits", f"cpu0 sw {child} X>{then}")
        story.sleep("client", at - 12, at + 86, f"main;{RECEIVE}", 1, waker="db", by=SEND)
    found = [each for each in report(*story.write(tmp_path))["diagnoses"] if each["is_stall"]]
    assert [(name_of(each["culprit"]), name_of(each["origin"])) for each in found] == [
        ("md5sum", "xargs")]


def test_a_bystander_does_not_hide_a_server_that_is_short_of_cpus(tmp_path):
    story = served("db-1 process=db", "db-2 process=db", "agent cgroup=/monitor")
    story.at(1, "cpu2 sw idle R>agent").at(2, f"cpu2 sw agent S>idle [main;{SLEEP}]")
    workers = ["db", "db-1", "db-2"]
    for turn, at in enumerate(range(20, 3000, 20)):
        leaver, comer = workers[turn % 3], workers[(turn + 1) % 3]
        if turn % 25 == 10:
            story.at(at - 120, f"cpu0 wakes agent target=0, hard irq [{TIMER}]")
            story.at(at, f"cpu0 sw {leaver} R>agent")
            story.at(at + 1, f"cpu0 sw agent S>{comer} [main;{SLEEP}]")
        else:
            story.at(at, f"cpu0 sw {leaver} R>{comer}")
    first = report(*story.write(tmp_path))["diagnoses"][0]
    assert first["victims"][0]["comm"].startswith("db")
