/* Whole Hessians and Jacobians: one replay for each unit direction, spread over the threads. */
#include "core/threads.h"
#include "graph/replay.h"

/* One worker's direction and result. */
typedef struct {
  void *unit, *result;
  ol_error err;
} basis_lane;

typedef struct {
  const ol_plan *plan;
  ol_dtype direction_type, result_type;
  int64_t width;
  double *rows;
  basis_lane *lanes;
} basis_job;

static void set_element(ol_dtype dtype, void *array, int64_t index, double value) {
  if (dtype == OL_FLOAT32)
    ((float *)array)[index] = (float)value;
  else
    ((double *)array)[index] = value;
}

static void run_directions(void *context, int64_t first, int64_t last, int worker) {
  const basis_job *job = context;
  basis_lane *own = &job->lanes[worker];
  ol_frame *frame = &job->plan->lanes[worker];
  frame->base[OL_SLOT_INPUTS + OL_INPUT_U] = (uintptr_t)own->unit;
  for (int64_t i = first; i < last; i++) {
    double *row = job->rows + i * job->width;
    void *result = job->result_type == OL_FLOAT64 ? row : own->result;
    frame->base[OL_SLOT_OUTPUT] = (uintptr_t)result;
    set_element(job->direction_type, own->unit, i, 1);
    if (ol_plan_run(job->plan, OL_PER_DIRECTION, frame, &own->err) != OL_OK)
      return;
    set_element(job->direction_type, own->unit, i, 0);
    ol_convert(job->width, job->result_type, result, OL_FLOAT64, row, &own->err);
  }
}

ol_status ol_replay_basis(ol_replayer *self, const ol_question *question, double *rows,
                          ol_error *err) {
  enum { WORK_PER_WORKER = 1 << 16 };
  OL_TRY(ol_replay_latest(self, question, err));
  bool from_output = question->request == OL_ASK_VJP, to_output = question->request == OL_ASK_JVP;
  ol_dtype dtype = self->dtype;
  ol_plan *plan = &self->program->plans[question->request];
  int64_t count = from_output ? ol_replayer_output_size(self) : self->size;
  int64_t width = to_output ? ol_replayer_output_size(self) : self->size;
  int64_t grain = 1 + (int64_t)(WORK_PER_WORKER / (1 + plan->stage_work[OL_PER_DIRECTION]));
  int workers = ol_workers_for(count, grain);
  OL_TRY(ol_plan_fork(plan, workers, err));

  int64_t stride = ol_ceil_div(count + width, OL_ALIGNMENT) * OL_ALIGNMENT;
  size_t header = (size_t)workers * sizeof(basis_lane);
  size_t bytes = header + (size_t)(workers * stride) * sizeof(double);
  OL_TRY(ol_reserve(&self->basis_room, (int64_t)bytes, 1, err));
  basis_job job = {plan, from_output ? OL_FLOAT64 : dtype,  to_output ? OL_FLOAT64 : dtype, width,
                   rows, memset(self->basis_room, 0, bytes)};
  for (int i = 0; i < workers; i++) {
    job.lanes[i].unit = (double *)(job.lanes + workers) + i * stride;
    job.lanes[i].result = (double *)job.lanes[i].unit + count;
  }
  ol_parallel(workers, count, run_directions, &job);
  for (int i = 0; i < workers; i++)
    if (job.lanes[i].err.status != OL_OK)
      return (*err = job.lanes[i].err).status;
  return OL_OK;
}
