from pathlib import Path

from sklearn.metrics import roc_auc_score

from labelsift.denoiser.trajectory_model import TrajectoryDenoiser, shipped_trajectory_denoiser


def test_the_script_makes_a_denoiser_that_reads_what_the_shipped_one_reads(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from scripts import trajectory_denoiser, trajectory_runs

    monkeypatch.setattr(trajectory_runs, "MOST_ROWS", 901)
    monkeypatch.setattr(trajectory_runs, "MOST_VISITS", 7_000)
    runs = [(seed, trajectory_runs.make_run(None, seed)) for seed in range(8)]
    lessons = [each for pair in runs if pair[1] for each in trajectory_denoiser.lessons_of(*pair)]
    trajectory_denoiser.fit(lessons, ["generated sets"]).save(tmp_path / "denoiser")

    made = TrajectoryDenoiser.load(tmp_path / "denoiser")
    for kind, scaler in shipped_trajectory_denoiser().scalers.items():
        assert set(scaler.names) <= set(made.scalers[kind].names)
    best = max(lessons, key=lambda lesson: lesson.strong * lesson.wrong.mean())
    assert roc_auc_score(best.wrong[: best.meta.size], made.log_odds(best.meta)) > 0.8
