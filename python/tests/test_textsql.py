"""The package against the real binary, on the demo's sample. cmd/textsql/python_test.go runs this file."""

import json
import multiprocessing
import os
import pickle
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import textsql
from textsql._commands import run

ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT count(*) FROM r"
FOLDER = Path(tempfile.gettempdir(), f"textsql-python-{os.getpid()}")
DEMO = FOLDER / "demo"
DATABASES = DEMO / "database"
QUESTIONS = DEMO / "questions.jsonl"


def setUpModule():
    FOLDER.mkdir()
    unittest.addModuleCleanup(shutil.rmtree, FOLDER)
    run(["demo", "--out", str(DEMO)])


def pair(gold, prediction):
    return {"db_id": "bookshop", "gold": gold, "prediction": prediction}


def odd_ones_match(scorer, start=0, count=50):
    results = scorer.score(pair(f"SELECT {n}", f"SELECT {n | 1}") for n in range(start, start + count))
    return [result["ex"] for result in results] == [n % 2 == 1 for n in range(start, start + count)]


def process_of(scorer):
    return scorer._server.child.process


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(process_id):
    with suppress(FileNotFoundError, ProcessLookupError):
        return "zombie" not in Path(f"/proc/{process_id}/status").read_text()
    return False


class ScorerTest(unittest.TestCase):
    def setUp(self):
        self.scorer = textsql.Scorer(databases=DATABASES, rule="bird", timeout=600)
        self.addCleanup(self.scorer.close)

    def once_asked(self, action):
        """Acts, on another thread, while a request is waiting for its answer."""
        waiting = self.scorer._server._waiting
        threading.Thread(target=lambda: (wait_until(lambda: waiting), action()), daemon=True).start()

    def test_results_are_plain_and_in_order(self):
        right = pair("SELECT 1", "Here:\n```sql\nSELECT 1\n```")
        results = self.scorer.score([right, pair("SELECT 1", float("nan")), {**right, "id": ("any", 1), "other": object()}])
        self.assertEqual(results[0], {"id": 0, "verdict": "match", "ex": True, "reason": "", "vacuous": False})
        self.assertEqual([(r["id"], r["verdict"]) for r in results[1:]], [(1, "no_answer"), (("any", 1), "match")])
        self.assertEqual(self.scorer.score([]), [])

    def test_odd_text_stays_text(self):
        texts = ["é\u2028\r\n😀", '"}\n{"', "\\"]
        requests = [pair(f"SELECT '{text}'", f"SELECT '{text}' || ''") for text in texts] + [pair("SELECT 1", "SELECT '\ud83d'")]
        self.assertEqual([result["verdict"] for result in self.scorer.score(requests)], ["match"] * 3 + ["mismatch"])

    def test_mistakes_are_exceptions(self):
        with self.assertRaisesRegex(textsql.Error, 'request 1: the database "nowhere" is missing'):
            self.scorer.score([pair("SELECT 1", "SELECT 1"), {**pair("SELECT 1", ""), "db_id": "nowhere"}])
        with self.assertRaisesRegex(textsql.Error, "16 MiB"):
            self.scorer.score([pair("SELECT 1", "x" * (17 << 20))])
        with self.assertRaisesRegex(TypeError, "list of dicts"):
            self.scorer.score(pair("SELECT 1", "SELECT 1"))
        with self.assertRaisesRegex(textsql.Error, "no databases.*nowhere"):
            textsql.Scorer(DEMO / "nowhere")
        with self.assertRaisesRegex(textsql.Error, "unknown rule"):
            textsql.Scorer(DATABASES, rule="lenient")
        self.assertTrue(odd_ones_match(self.scorer))

    def test_a_batch_far_larger_than_the_pipes(self):
        self.assertTrue(odd_ones_match(self.scorer, count=8000))

    def test_threads_get_their_own_answers_beside_a_runaway(self):
        def stuck():
            with suppress(textsql.Error):
                self.scorer.score([pair("SELECT 1", ENDLESS)])

        runaway = threading.Thread(target=stuck, daemon=True)
        runaway.start()
        with ThreadPoolExecutor(8) as pool:
            self.assertTrue(all(pool.map(lambda start: odd_ones_match(self.scorer, start), range(0, 900, 33))))
        self.assertTrue(runaway.is_alive())
        # A request that outlives several processes ends in an exception.
        wait_until(lambda: self.scorer.close() or not runaway.is_alive())

    def test_fork_and_pickle(self):
        process = process_of(self.scorer)
        for method in ("fork", "spawn"):
            worker = multiprocessing.get_context(method).Process(target=use_and_close, args=[self.scorer])
            worker.start()
            self.assertTrue(odd_ones_match(self.scorer))
            worker.join()
            self.assertEqual(worker.exitcode, 0)
        self.assertTrue(odd_ones_match(self.scorer))
        self.assertIs(process_of(self.scorer), process)

    def test_a_relative_path_holds_in_another_folder(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(DEMO)
        pickled = pickle.dumps(textsql.Scorer("database"))
        os.chdir("/")
        self.assertTrue(odd_ones_match(pickle.loads(pickled)))

    def test_a_process_that_dies_is_replaced(self):
        first = process_of(self.scorer)
        first.send_signal(signal.SIGSTOP)
        self.once_asked(first.kill)
        self.assertTrue(odd_ones_match(self.scorer, count=2000))
        self.assertIsNot(process_of(self.scorer), first)

    def test_ctrl_c_stops_the_queries_and_leaves_a_working_scorer(self):
        first = process_of(self.scorer)
        self.once_asked(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        with self.assertRaises(KeyboardInterrupt):
            self.scorer.score([pair("SELECT 1", ENDLESS)])
        self.assertIsNotNone(first.poll())
        self.assertTrue(odd_ones_match(self.scorer))

    def test_a_forgotten_scorer_ends_its_process(self):
        self.assertIsNotNone(process_of(textsql.Scorer(DATABASES)).poll())

    def test_the_process_ends_with_a_killed_parent_whose_fork_lives_on(self):
        program = f"""
import os, sys, textsql, threading, time
scorer = textsql.Scorer({str(DATABASES)!r}, timeout=600)
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
threading.Thread(target=scorer.score, args=[[{pair("SELECT 1", ENDLESS)!r}]]).start()
time.sleep(0.1)
print(scorer._server.child.process.pid, flush=True)
"""
        with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
            server = int(parent.stdout.readline())
            self.assertTrue(is_running(server))
            parent.kill()
            wait_until(lambda: not is_running(server))

    def test_each_commit_is_seen(self):
        for mode in ("delete", "wal"):
            path = Path(FOLDER, f"{mode}.sqlite")
            with closing(sqlite3.connect(path, isolation_level=None)) as writer:
                writer.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA synchronous = off; CREATE TABLE t AS SELECT 0 a")
                with textsql.Scorer(path) as scorer:
                    for value in range(8):
                        writer.execute("UPDATE t SET a = ?", [value])
                        self.assertTrue(scorer.score([{"gold": "SELECT a FROM t", "prediction": f"SELECT {value}"}])[0]["ex"])


def use_and_close(scorer):
    with scorer:
        assert odd_ones_match(scorer, 1001)


class CommandsTest(unittest.TestCase):
    def test_evaluate_takes_files_and_lists_and_suits_pandas_and_datasets(self):
        import datasets
        import pandas

        questions = [json.loads(line) for line in QUESTIONS.read_text().splitlines()]
        answers = [None] + [question["sql"] for question in questions[1:]]
        records = textsql.evaluate(questions, answers, *sorted(DEMO.glob("predictions/*.sql")), databases=DATABASES, max_rows=99)
        scores = pandas.DataFrame(records).groupby("system")["ex"].sum()
        self.assertEqual((len(scores), scores["system1"]), (3, len(questions) - 1))
        self.assertEqual(datasets.Dataset.from_list(records).to_list(), records)
        rows = textsql.labels(QUESTIONS, limit=3, chat=True)
        self.assertEqual([len(row["messages"]) > 1 for row in datasets.Dataset.from_list(rows)], [True] * 3)
        own = [{"Frage": "Which?", "sql": "SELECT a FROM t", "schema": "CREATE TABLE t (a)"}]
        self.assertEqual(textsql.labels(own, field={"question": "Frage"})[0]["question"], "Which?")

    def test_a_failure_is_an_exception_and_a_warning_a_warning(self):
        with self.assertRaisesRegex(textsql.Error, "unknown flag: --no-such"):
            textsql.labels(QUESTIONS, no_such=1)
        with self.assertWarnsRegex(UserWarning, "no links"):
            textsql.labels([{"db_id": "bookshop", "question": "?", "sql": "SELECT a FROM b"}], databases=DATABASES)


VALUES = {"match": 2, "wrong": 0.5, "error": -0.5, "no_answer": -1}


class RewardsTest(unittest.TestCase):
    def replies(self, gold):
        return [f"```sql\n{gold}\n```", "SELECT -1", "SELECT nothing", "DELETE FROM book", ""]

    def test_as_trl_calls_it(self):
        row = textsql.labels(QUESTIONS, trainer="trl")[0]
        reward = pickle.loads(pickle.dumps(textsql.Reward(DATABASES, **VALUES)))
        columns = {name: [value] * 5 for name, value in row.items() if name != "prompt"}
        texts = self.replies(row["gold"])
        chats = [[{"role": "assistant", "content": text}, {"role": "tool", "content": "SELECT 0"}] for text in texts]
        for completions in (texts, chats):
            rewards = reward(prompts=[row["prompt"]] * 5, completions=completions, trainer_state=object(), **columns)
            self.assertEqual(rewards, [2, 0.5, -0.5, -0.5, -1])
        with self.assertRaisesRegex(textsql.Error, "missing"):
            reward(completions=["SELECT 1"], gold=["SELECT 1"], db_id=["nowhere"])
        with self.assertWarnsRegex(UserWarning, "the gold fails"):
            self.assertEqual(reward(completions=["SELECT 1"], gold=["SELECT nothing"], db_id=["bookshop"]), [0])

    def test_as_verl_calls_it(self):
        import pandas

        path = Path(FOLDER, "verl.parquet")
        run(["labels", str(QUESTIONS), "--trainer", "verl", "--out", str(path)])
        row = pandas.read_parquet(path).iloc[0]
        gold, extra = row["reward_model"]["ground_truth"], {**row["extra_info"], "num_turns": None}
        options = {"databases": [str(DATABASES)], "reward_router_address": None, **VALUES}
        rewards = [
            textsql.compute_score(
                data_source=row["data_source"], solution_str=text, ground_truth=gold, extra_info=extra, **options
            )
            for text in self.replies(gold)
        ]
        batch = {"data_sources": ["x"] * 5, "solution_strs": self.replies(gold), "ground_truths": [gold] * 5}
        self.assertEqual(rewards, [2, 0.5, -0.5, -0.5, -1])
        self.assertEqual(textsql.compute_scores(**batch, extra_infos=[extra] * 5, **options), rewards)

    def test_witnesses_deny_a_lucky_match(self):
        lucky = [pair("SELECT count(*) FROM book", "SELECT count(*) FROM book WHERE book_id < 1000")]
        self.assertEqual(textsql.Reward(DATABASES).score(lucky), [1])
        self.assertEqual(textsql.Reward(DATABASES, witnesses=8, wrong=0.25).score(lucky), [0.25])

    def test_a_schema_without_rows_does_not_reward_everything(self):
        columns = {"schema": ["CREATE TABLE t (a INT, b INT)"] * 3, "gold": ["SELECT max(a) FROM t"] * 3}
        self.assertEqual(
            textsql.Reward()(["SELECT max(t.a) FROM t", "SELECT max(b) FROM t", "SELECT NULL"], **columns), [1, 0, 0]
        )
