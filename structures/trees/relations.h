// SPDX-License-Identifier: GPL-3.0-or-later
// The relations of a labelled tree. Any relation may stand on any arc, and adds to the arc's score
//
//   dependent[word][side][relation] + head[its head][side][relation]
//
// where the side is that of the head: before the word, after it, or the root. Both terms come from
// a word's own attributes. So the sum over an arc's relations is a dot product of two rows that
// were exponentiated once, all of them are matrix products, and nothing is stored for each arc and
// relation.
#ifndef SFIT_STRUCTURES_TREES_RELATIONS_H
#define SFIT_STRUCTURES_TREES_RELATIONS_H

#include "structures/trees/arcs.h"

// One sentence. A row is for a term (dependent or head), a position from the root's 0, and a side.
typedef struct sfit_relations {
  size_t count;
  size_t width; // of a row
  size_t words;
  double *scores;  // -INFINITY where a word's relation is not allowed
  double *weights; // exp(scores - the row's shift)
  double *shifts;
  double *marginals;
  // A matrix of arcs is [words][heads], where `heads` is words + 1 rounded up to whole vectors.
  size_t heads;
  double *masses; // one: the dot product of each arc's two rows of weights
  // Scratch
  double *by_side;    // two, for heads before and after the word
  double *transposed; // [count][heads]
  double *row;
} sfit_relations;

// Adds table 1, whose rows are the words.
sfit_status sfit_relations_add_table(sfit_problem *problem);
void sfit_relations_add_parts(size_t count, size_t word, size_t head, size_t relation,
                              sfit_parts *parts);

// Room for sentences of up to that many words.
sfit_status sfit_relations_reserve(size_t count, size_t words, sfit_context *context,
                                   sfit_relations *relations);
void sfit_relations_load(sfit_relations *relations, const sfit_example *example);

// Writes the score of each relation on one arc.
void sfit_relations_score(const sfit_relations *relations, size_t word, size_t head,
                          double *scores);
// Each adds to every arc's score: the log-sum of its relations' scores, or their maximum.
void sfit_relations_sum_out(sfit_relations *relations, sfit_arcs *arcs);
void sfit_relations_maximize_out(sfit_relations *relations, sfit_arcs *arcs);

// After the first of those, draws an arc's relation by a uniform number.
size_t sfit_relations_draw(const sfit_relations *relations, size_t word, size_t head,
                           double uniform);
// After the first of those, and with the arcs' marginals, finds the relations'.
void sfit_relations_find_marginals(sfit_relations *relations, const sfit_arcs *arcs);
// Then these add them to the example's table, and give one word's probability of each relation.
void sfit_relations_add_expected(const sfit_relations *relations, const sfit_example *example);
void sfit_relations_of_word(const sfit_relations *relations, size_t word, double *probabilities);

#endif
