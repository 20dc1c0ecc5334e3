# SPDX-License-Identifier: GPL-3.0-or-later
"""Values for `scoring` in scikit-learn's searches, in place of sklearn_crfsuite.scorers."""

from sklearn.metrics import make_scorer

from sfit import metrics

flat_accuracy = make_scorer(metrics.flat_accuracy_score)
sequence_accuracy = make_scorer(metrics.sequence_accuracy_score)
span_f1 = make_scorer(metrics.span_f1_score)
