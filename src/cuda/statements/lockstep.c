/* Barriers, and the branches around them that not every thread takes. */
#include "cuda/statements/statements.h"

void emit_guarded(translator *t, const char *statement) {
  if (strstr(statement, "goto cw_stop;")) {
    EMIT(t, "if (cw_on) { __label__ cw_stop; %s cw_stop:; }\n", statement);
  } else if (*statement) {
    EMIT(t, is_masked(t) ? "if (cw_on) { %s }\n" : "%s\n", statement);
  }
}

void note_divergence(translator *t) {
  reading *now = &t->now.instance->now;
  now->has_diverged = true;
  for (const enclosing *loop = now->enclosing; loop; loop = loop->outer) {
    learn(t, &loop->fact->varies);
  }
}

void note_barrier(translator *t) {
  instance *in = t->now.instance;
  in->now.barriers++;
  if (in->signature && (in->now.varying_control || in->now.has_diverged))
    learn(t, &in->in_lockstep);
  if (in->in_lockstep && in->now.conditional) {
    refuse_at(t, t->now.at - 1,
              "a barrier or warp operation after &&, ||, ? or a comma, where some threads skip it, "
              "is not translated; give it a statement of its own");
  }
}

value barrier_value(translator *t) {
  value result = {.text = "CW_BARRIER", .type = basic_type(t, TYPE_VOID), .has_effects = true};
  note_barrier(t);
  if (is_masked(t)) {
    EMIT(t, "%s;\n", result.text);
    result.text = "((void)0)";
  }
  return result;
}

const char *anyone_is_on(translator *t) {
  token name = {.text = "votes"};
  declarator declared = {.name = &name, .type = integer_type(t, 32, true)};
  value votes = ambient_value(t, find_ambient(t, AMBIENT_SHARED, name.text, declared));
  const char *turn = fresh_name(t, "turn");
  EMIT(t, "uint %s = cw_turn_next_uint(%s);\nCW_BARRIER;\n", turn, votes.address);
  EMIT(t, "cw_turn_stay_uint(%s, %s, cw_on);\nCW_BARRIER;\n", votes.address, turn);
  return format(t, "cw_turn_anyone_uint(%s, %s)", votes.address, turn);
}

/* Both branches run, one after the other, each for its own threads. */
void parse_lockstep_if(translator *t) {
  reading *now = &t->now.instance->now;
  const char *others = fresh_name(t, "others"), *done = fresh_name(t, "done");
  EMIT(t, "{\n");
  value condition = parse_condition(t);
  EMIT(t, "int %s = 0;\n", others);
  emit_guarded(t, format(t, "%s = !(%s); cw_on = !%s;", others, condition.text, others));
  now->varying_control += condition.varies;
  int before = now->block_barriers;
  parse_block(t);
  int between = now->block_barriers;
  const token *keyword = t->now.at;
  if (accept(t, "else")) {
    EMIT(t, "int %s = cw_on;\ncw_on = %s;\n", done, others);
    parse_block(t);
    others = done;
  }
  if (condition.varies && between > before && now->block_barriers > between) {
    refuse_at(t, keyword,
              "threads of one block meet different __syncthreads in the two branches of this if; "
              "move the barrier out of them");
  }
  now->varying_control -= condition.varies;
  EMIT(t, "cw_on |= %s;\n}\n", others);
}
