// SPDX-License-Identifier: GPL-3.0-or-later
// For every structure, the Hessian against the covariance of the features over all outputs.
#include "core/base/memory.h"
#include "core/linear/scorer.h"
#include "experiment/run/start.h"
#include "tests/support/support.h"

#include <gsl/gsl_eigen.h>

typedef struct sample {
  const char *file;
  const char *text;
  const char *config;
} sample;

static const sample samples[] = {
    [SFIT_TASK_SEQUENCE] = {"d.txt", "a B-X\nb I-X\na O\n\nb O\na B-X\n\na O\n",
                            "data: {train: d.txt, format: conll}\nfeatures: {combinations: all, "
                            "templates: ['U:%x[0,0]', B, 'B1:%x[0,0]']}\n"},
    [SFIT_TASK_LABEL_SET] = {"d.csv", "x,w,a,b,c\n.5,2,1,0,1\n-1.5,1,0,1,1\n2,.5,1,1,0\n",
                             "data: {train: d.csv, label_set: [a, b, c], weight: w}\n"},
    [SFIT_TASK_CHOICE] = {"d.csv", "set,is,c,x\n1,p,0,1\n1,q,1,2\n1,r,0,-1\n2,p,1,.5\n2,r,0,3\n",
                          "data: {train: d.csv, group: set, candidate: is, chosen: c}\n"},
    [SFIT_TASK_SUBSET] = {"d.csv", "set,is,c,x\n1,p,0,1\n1,q,1,2\n1,r,1,-1\n2,p,1,.5\n2,r,0,3\n",
                          "data: {train: d.csv, group: set, candidate: is, chosen: c}\n"},
    [SFIT_TASK_ORDINAL] = {"d.csv", "x,z,y\n.5,2,1\n-1.5,1,3\n2,.5,2\n0,1,4\n",
                           "data: {train: d.csv, label: y}\n"},
    [SFIT_TASK_TREE] = {"d.conllu",
                        "1\ta\ta\tN\t_\t_\t2\tx\t_\t_\n2\tb\tb\tV\t_\t_\t0\troot\t_\t_\n"
                        "3\ta\ta\tN\t_\t_\t2\tx\t_\t_\n\n",
                        "data: {train: d.conllu, label: head}\n"},
    [SFIT_TASK_LABELLED_TREE] =
        {"d.conllu",
         "1\ta\ta\tN\t_\t_\t2\tx\t_\t_\n2\tb\tb\tV\t_\t_\t0\troot\t_\t_\n"
         "3\ta\ta\tN\t_\t_\t2\tx\t_\t_\n\n",
         "data: {train: d.conllu, label: [head, deprel]}\n"
         "features: {templates: ['A%head.x[0,3]%direction[]', 'U%x[0,3]']}\n"},
};

// Sums over one example's outputs, each weighted by exp(score).
typedef struct sums {
  sfit_visitor visitor; // first, so that the callback finds the rest
  const sfit_start *start;
  const sfit_scorer *scorer;
  sfit_workspace work;
  size_t index;
  double z;
  double *features; // of the present output
  double *first;
  double *second;
} sums;

static sfit_status add_output(sfit_visitor *visitor, const int32_t *output) {
  sums *self = (sums *)visitor;
  const sfit_model *model = self->start->model;
  const size_t n = model->layout.weight_count;
  sfit_workspace work;
  sfit_workspace_init(&work);
  sfit_example example;
  ASSERT_OK(
      sfit_scorer_example(self->scorer, &self->start->train, self->index, true, &work, &example));
  ASSERT_OK(sfit_logistic_observe(model->oracle, &work, &example, output));
  memset(self->features, 0, n * sizeof *self->features);
  sfit_scorer_transpose(self->scorer, &self->start->train, self->index, &example, self->features);
  sfit_workspace_free(&work);

  double score = 0;
  for (size_t i = 0; i < n; i++) {
    score += model->weights[i] * self->features[i];
  }
  const double mass = exp(score);
  self->z += mass;
  for (size_t i = 0; i < n; i++) {
    self->first[i] += mass * self->features[i];
    for (size_t j = 0; j < n; j++) {
      self->second[i * n + j] += mass * self->features[i] * self->features[j];
    }
  }
  return SFIT_OK;
}

static void sum_covariances(const sfit_start *start, double *covariance) {
  const sfit_oracle *oracle = start->model->oracle;
  const size_t n = start->model->layout.weight_count;
  sfit_scorer *scorer = NULL;
  ASSERT_OK(sfit_scorer_create(oracle, &start->model->layout, start->model->weights, &scorer,
                               &test_error));
  for (size_t e = 0; e < start->train.count; e++) {
    double *numbers = sfit_allocate(n * (n + 2), sizeof *numbers);
    cr_assert_not_null(numbers);
    sums self = {.visitor = {sizeof(sfit_visitor), add_output},
                 .start = start,
                 .scorer = scorer,
                 .index = e,
                 .features = numbers,
                 .first = numbers + n,
                 .second = numbers + 2 * n};
    sfit_workspace_init(&self.work);
    const sfit_example sizes = sfit_oracle_example(oracle, start->train.records[e].items);
    ASSERT_OK(oracle->structure.outputs(oracle->self, &self.work.context, &sizes, &self.visitor));
    for (size_t i = 0; i < n * n; i++) {
      const double means = self.first[i / n] * self.first[i % n] / self.z;
      covariance[i] += start->train.records[e].weight * (self.second[i] - means) / self.z;
    }
    sfit_workspace_free(&self.work);
    free(numbers);
  }
  sfit_scorer_free(scorer);
}

static void multiply_out(const sfit_start *start, double *hessian) {
  const size_t n = start->model->layout.weight_count;
  const sfit_fit_settings fitting = {.threads = 1};
  const sfit_loss_setup setup = sfit_fitting_loss(&fitting, start->model, &start->train);
  sfit_loss *loss = NULL;
  ASSERT_OK(sfit_loss_create(&setup, &loss, &test_error));
  double *direction = sfit_allocate(n, sizeof *direction);
  cr_assert_not_null(direction);
  for (size_t j = 0; j < n; j++) {
    direction[j] = 1;
    ASSERT_OK(sfit_loss_hessian_product(loss, start->model->weights, direction, hessian + j * n,
                                        &test_error));
    direction[j] = 0;
  }
  free(direction);
  sfit_loss_free(loss);
}

static void check_hessian(const sfit_start *start, const char *name) {
  const size_t n = start->model->layout.weight_count;
  cr_assert_gt(n, 2);
  sfit_random random = sfit_random_start(7, n);
  const double reach = 4 / sqrt((double)n); // many large weights would leave no variance
  for (size_t w = 0; w < n; w++) {
    start->model->weights[w] = reach * (sfit_random_uniform(&random) - 0.5);
  }
  gsl_matrix *hessian = gsl_matrix_calloc(n, n);
  gsl_matrix *covariance = gsl_matrix_calloc(n, n);
  multiply_out(start, hessian->data);
  sum_covariances(start, covariance->data);
  const double tolerance = start->model->oracle->absent & SFIT_OP_COVARIANCE ? 1e-7 : 1e-12;
  cr_assert_gt(gsl_matrix_max(covariance), 0.1, "%s", name);
  gsl_matrix_sub(covariance, hessian);
  const double worst = fmax(gsl_matrix_max(covariance), -gsl_matrix_min(covariance));
  cr_assert(worst < tolerance, "%s: an entry is off by %g", name, worst);

  gsl_vector *eigenvalues = gsl_vector_alloc(n);
  gsl_eigen_symm_workspace *work = gsl_eigen_symm_alloc(n);
  gsl_eigen_symm(hessian, eigenvalues, work);
  cr_assert(gsl_vector_min(eigenvalues) > -tolerance, "%s: the eigenvalue %g", name,
            gsl_vector_min(eigenvalues));
  gsl_eigen_symm_free(work);
  gsl_vector_free(eigenvalues);
  gsl_matrix_free(hessian);
  gsl_matrix_free(covariance);
}

Test(hessian, is_the_covariance_of_the_features_for_every_structure) {
  size_t count = 0;
  for (const sfit_structure *structure; (structure = sfit_catalog_at(NULL, count)) != NULL;
       count++) {
    if (structure->create == NULL &&
        sfit_task_for(sfit_task_at(structure->task)->roles)->id != structure->task) {
      continue; // a bare `enumerate` means the first task with those roles
    }
    if (structure->log_probability != NULL) {
      continue; // not one softmax: see plackett_luce_test.c
    }
    const sample *chosen = &samples[structure->task];
    test_write(chosen->file, chosen->text);
    const char *text = test_format("%sstructure: %s\n", chosen->config, structure->name);
    sfit_value *config = NULL;
    sfit_catalog catalog = {0};
    sfit_start start = {0};
    ASSERT_OK(sfit_config_parse(text, strlen(text), test_path("e.yaml"), &config, &test_error));
    ASSERT_OK(sfit_start_create(config, &catalog, NULL, NULL, &start, &test_error));
    check_hessian(&start,
                  test_format("%s (%s)", structure->name, sfit_task_at(structure->task)->name));
    sfit_start_free(&start);
    sfit_catalog_free(&catalog);
    sfit_value_free(config);
  }
  cr_assert_geq(count, 12);
}
