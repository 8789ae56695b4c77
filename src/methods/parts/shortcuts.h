/* What speeds up extragradient when it finds its own steps. Its iterates spiral in on a solution,
 * and need steps in proportion to the square of the condition number. Going on from their mean now
 * and then removes the square, and on a small game Newton's method removes the rest. */
#pragma once

#include "solve/players.h"

typedef struct ol_shortcuts ol_shortcuts;

/* In the method's `start`. */
ol_status ol_shortcuts_start(ol_run *run, const ol_game *game, ol_shortcuts **made, ol_error *err);
/* Takes an accepted point ahead into the mean. */
void ol_shortcuts_note(const ol_run *run, ol_shortcuts *self, const double *ahead, double step);
/* Before a step. If it knows a better point, it advances to that in the step's place. */
ol_status ol_take_shortcut(ol_run *run, ol_game *game, ol_shortcuts *self, bool *taken,
                           ol_error *err);
/* `self` may be NULL. */
void ol_shortcuts_release(ol_shortcuts *self);
