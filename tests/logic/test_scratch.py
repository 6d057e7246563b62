"""The scratch repository, which a scan's threads share."""

from concurrent.futures import ThreadPoolExecutor

from merge_gate.adapters.git.scratch import Scratch


def test_threads_can_write_the_same_files_at_once(tmp_path):
    """As when two pull requests have the same conflict."""
    scratch = Scratch(tmp_path / "scratch", "sha1", None, [])
    texts = [b"%d" % (number // 8) for number in range(400)]
    with ThreadPoolExecutor(8) as pool:
        names = list(pool.map(lambda text: scratch.flat_commits({"f": text})[0] + ":f", texts))
    blobs = scratch.read_blobs(names)
    assert [blobs[name] for name in names] == texts
