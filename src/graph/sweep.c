#include "graph/sweep.h"

#include "core/threads.h"
#include "kernels/reduce.h"

/* The spare line keeps the registers out of each other's cache sets. */
enum { REGISTER_BYTES = OL_TILE * 8 + OL_ALIGNMENT, COST_PER_WORKER = 1 << 15 };

ol_place ol_sweep_register(const ol_sweep *sweep, int number) {
  int64_t bytes = ol_min(sweep->size, OL_TILE) * (int64_t)ol_dtype_size(sweep->dtype);
  return (ol_place){OL_SLOT_REGISTERS, 0, number * (bytes / OL_ALIGNMENT + 1) * OL_ALIGNMENT};
}

ol_place ol_sweep_stream(const ol_sweep *sweep, ol_place place) {
  place.scale = (int32_t)ol_dtype_size(sweep->dtype);
  return place;
}

ol_place ol_sweep_read(ol_sweep *sweep, const ol_operand *operand, int spare, ol_window *window) {
  if (operand->pattern.window.shape.rank == 0 || operand->place.slot == OL_SLOT_REGISTERS)
    return operand->place;
  if (operand->pattern.dense)
    return ol_sweep_stream(sweep, operand->place);
  *window = operand->pattern.window;
  ol_window_simplify(window);
  ol_place tile = ol_sweep_register(sweep, spare);
  sweep->code[sweep->count++] =
      (ol_instruction){.kind = OL_DO_LOAD, .window = window, .out = tile, .in = {operand->place}};
  sweep->cost += 2;
  return tile;
}

void ol_sweep_map(ol_sweep *sweep, int op, ol_map_kernel *kernel, ol_place out,
                  const ol_place in[3], unsigned uniform) {
  enum { COST_EXACT = 1, COST_REAL = 3, COST_LIBM = 8 };
  static const int8_t costs[] = {
#define OL_MAP(id, name, operands, kind, value) COST_##kind,
#include "kernels/elementwise.def"
  };
  if (out.slot == OL_SLOT_REGISTERS || out.slot == OL_SLOT_WORK || out.slot == OL_SLOT_KEPT)
    uniform |= OL_ROOM_TO_SPARE;
  sweep->code[sweep->count++] =
      (ol_instruction){.kind = OL_DO_MAP,
                       .uniform = uniform,
                       .kernel = kernel ? kernel : ol_map_kernels(sweep->dtype)->map[op],
                       .out = out,
                       .in = {in[0], in[1], in[2]}};
  sweep->cost += costs[op];
}

void ol_sweep_sum(ol_sweep *sweep, ol_place out, ol_place in) {
  sweep->code[sweep->count++] = (ol_instruction){.kind = OL_DO_SUM, .out = out, .in = {in}};
  sweep->sum_count++;
  sweep->cost++;
}

typedef struct {
  const ol_sweep *sweep;
  const uintptr_t *base;
  int64_t tiles;
  char *partial_sums; /* a row of `tiles` for each sum; NULL if one tile gives the whole */
} job;

/* With NULL for `registers`, the base table has them, and `start` is 0. */
static inline void *resolve(const uintptr_t *base, const char *registers, const ol_place *place,
                            int64_t start) {
  uintptr_t origin =
      registers && place->slot == OL_SLOT_REGISTERS ? (uintptr_t)registers : base[place->slot];
  return (void *)(origin + (uintptr_t)(place->offset + start * place->scale)); /* NOLINT */
}

static inline __attribute__((always_inline)) void run_tile(const job *work, char *registers,
                                                           int64_t tile) {
  const ol_sweep *sweep = work->sweep;
  const uintptr_t *base = work->base;
  int64_t start = tile * OL_TILE, count = ol_min(OL_TILE, sweep->size - start), sums = 0;
  for (const ol_instruction *next = sweep->code, *end = next + sweep->count; next < end; next++) {
    void *out = resolve(base, registers, &next->out, start);
    const void *first = resolve(base, registers, &next->in[0], start);
    if (next->kind == OL_DO_MAP) {
      next->kernel(count, out, first, resolve(base, registers, &next->in[1], start),
                   resolve(base, registers, &next->in[2], start), next->uniform);
    } else if (next->kind == OL_DO_LOAD) {
      ol_window_read(next->window, ol_dtype_size(sweep->dtype), first, start, count, out);
    } else {
      if (work->partial_sums)
        out = work->partial_sums +
              (sums++ * work->tiles + tile) * (int64_t)ol_dtype_size(sweep->dtype);
      ol_reduce_kernels(sweep->dtype)->total(count, first, out);
    }
  }
}

static void run_tiles(void *work, int64_t first, int64_t last, int worker) {
  (void)worker;
  _Alignas(OL_ALIGNMENT) char registers[OL_REGISTER_COUNT * REGISTER_BYTES];
  for (int64_t tile = first; tile < last; tile++)
    run_tile(work, registers, tile);
}

ol_status ol_sweep_run(const ol_sweep *sweep, ol_frame *frame, ol_error *err) {
  job work = {sweep, frame->base, ol_ceil_div(sweep->size, OL_TILE), NULL};
  if (work.tiles == 1) {
    _Alignas(OL_ALIGNMENT) char registers[OL_REGISTER_COUNT * REGISTER_BYTES];
    frame->base[OL_SLOT_REGISTERS] = (uintptr_t)registers;
    run_tile(&work, NULL, 0);
    frame->base[OL_SLOT_REGISTERS] = 0;
    return OL_OK;
  }
  size_t item_size = ol_dtype_size(sweep->dtype);
  if (sweep->sum_count) {
    OL_TRY(ol_reserve(&frame->room, sweep->sum_count * work.tiles, item_size, err));
    work.partial_sums = frame->room;
  }
  int64_t grain = ol_ceil_div(COST_PER_WORKER, OL_TILE * sweep->cost);
  ol_parallel(ol_workers_for(work.tiles, grain), work.tiles, run_tiles, &work);
  for (int i = 0, sums = 0; sums < sweep->sum_count; i++)
    if (sweep->code[i].kind == OL_DO_SUM)
      ol_reduce_kernels(sweep->dtype)
          ->total(work.tiles, (char *)frame->room + sums++ * work.tiles * (int64_t)item_size,
                  ol_address(frame, sweep->code[i].out));
  return OL_OK;
}

ol_status ol_sweep_alone(const ol_op_step *step, ol_frame *frame, ol_error *err) {
  ol_instruction code[4];
  ol_window windows[3];
  ol_sweep sweep = {.dtype = step->out.dtype,
                    .size = step->op == OL_SUM ? step->in[0].pattern.size : step->out.pattern.size,
                    .code = code};
  ol_place in[3] = {{0}};
  unsigned uniform = 0;
  for (int i = 0; i < step->arity; i++) {
    in[i] = i == 1 && step->squares ? in[0] : ol_sweep_read(&sweep, &step->in[i], i, &windows[i]);
    uniform |= (unsigned)(step->in[i].pattern.window.shape.rank == 0) << i;
  }
  if (step->op == OL_SUM)
    ol_sweep_sum(&sweep, step->out.place, in[0]);
  else
    ol_sweep_map(&sweep, step->op, NULL, ol_sweep_stream(&sweep, step->out.place), in, uniform);
  return ol_sweep_run(&sweep, frame, err);
}
