"""`Objective`, beside XGBoost's own."""

import pickle

import numpy as np
import pytest
import xgboost as xgb

import samebits as sb
from support import OBJECTIVES, generate, row_losses

SEVEN = OBJECTIVES[:7]
WEIGHTS = np.random.default_rng(2).uniform(0.5, 2, 500)


@pytest.mark.parametrize(
    ("name", "scale"), [*((name, 1) for name in SEVEN), ("binary:logistic", 3)]
)
def test_a_booster_matches_the_built_in_objective(name, scale):
    x, y = generate(name, 500, 5)
    data = xgb.DMatrix(x, y, weight=WEIGHTS)
    objective = sb.Objective(name, scale_pos_weight=scale)
    shared = {"max_depth": 3, "nthread": 1} | ({"num_class": 3} if name.startswith("multi") else {})
    own = {"objective": name, "base_score": 0.3} | (
        {"scale_pos_weight": scale} if scale != 1 else {}
    )
    theirs = xgb.train(shared | own, data, 10)
    ours = xgb.train(
        shared | {"base_score": objective.base_margin(0.3)}, data, 10, obj=objective.for_xgboost()
    )
    margins = ours.predict(data, output_margin=True)
    np.testing.assert_allclose(margins, theirs.predict(data, output_margin=True), atol=2e-6)
    np.testing.assert_allclose(objective.transform(margins), theirs.predict(data), atol=2e-6)


@pytest.mark.parametrize(
    ("name", "limit"),
    [*((name, {}) for name in OBJECTIVES[7:]), ("count:poisson", {"max_delta_step": 0.2})],
)
def test_the_base_score_goes_through_the_link_of_an_objective_that_is_named(name, limit):
    x, y = generate(name, 500, 5)
    data = xgb.DMatrix(x, y, weight=WEIGHTS)
    settings = {"objective": name, "base_score": 2, "max_depth": 3, "nthread": 1} | limit
    ours = xgb.train(settings, data, 10, obj=sb.Objective(name).for_xgboost(**limit))
    np.testing.assert_allclose(
        ours.predict(data), xgb.train(settings, data, 10).predict(data), 1e-5
    )


def test_a_poisson_estimator_grows_the_built_in_trees():
    x, y = generate("count:poisson", 500, 5)
    objective, settings = sb.Objective("count:poisson"), {"n_estimators": 5, "n_jobs": 1}
    theirs = xgb.XGBRegressor(objective="count:poisson", base_score=2, **settings).fit(x, y)
    ours = xgb.XGBRegressor(
        objective=objective.for_xgboost(sklearn=True),
        base_score=objective.base_margin(2),
        max_delta_step=0.7,
        **settings,
    ).fit(x, y)
    np.testing.assert_allclose(objective.transform(ours.predict(x)), theirs.predict(x), 1e-5)


@pytest.mark.parametrize("name", SEVEN)
def test_an_estimator_matches_too_and_pickles(name):
    x, y = generate(name, 500, 5)
    kind = xgb.XGBRegressor if name.startswith("reg") else xgb.XGBClassifier
    objective = sb.Objective(name)
    # A classifier keeps binary:logistic's link for the base score. At 0.5 that gives a margin of 0.
    scores = (0.5, objective.base_margin(0.5) if kind is xgb.XGBRegressor else 0.5)
    scores = (0, 0.5) if name == "binary:logitraw" else scores
    theirs, ours = (
        kind(objective=given, base_score=score, n_estimators=5, max_depth=3, n_jobs=1).fit(
            x, y, sample_weight=WEIGHTS
        )
        for given, score in zip((name, objective.for_xgboost(sklearn=True)), scores, strict=True)
    )
    margins = pickle.loads(pickle.dumps(ours)).predict(x, output_margin=True)
    np.testing.assert_allclose(margins, theirs.predict(x, output_margin=True), atol=2e-6)


@pytest.mark.parametrize("name", OBJECTIVES)
def test_the_loss_and_gradient_are_numpys(name):
    x, y = generate(name, 500, 3)
    z = np.abs(x if name.startswith("multi") else x[:, 0])
    losses, slopes = row_losses(name, z.reshape(500, -1), y)
    objective = sb.Objective(name)
    gradient, hessian = objective.gradient_hessian(z, y, WEIGHTS)
    assert gradient.shape == hessian.shape == z.shape
    np.testing.assert_allclose(gradient.reshape(500, -1), slopes * WEIGHTS[:, None], atol=1e-12)
    assert objective.loss(z, y, WEIGHTS) == pytest.approx(np.average(losses, weights=WEIGHTS))


def test_metrics_and_misuse():
    assert sb.Objective("reg:squarederror").metric([1, 2], [1, 4]) == np.sqrt(2)
    with pytest.raises(sb.Error, match="row 2: the label is 2"):
        sb.Objective("binary:logistic").loss([0, 0], [1, 2])
    with pytest.raises(sb.Error, match="do not suit"):
        sb.Objective("multi:softprob").loss(np.zeros((3, 2)), [0, 1])
    with pytest.raises(sb.Error, match=r'^power needs objective="reg:tweedie"'):
        sb.Objective("reg:gamma", power=1.2)
