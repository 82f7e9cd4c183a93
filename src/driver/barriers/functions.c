/* Rewrites the functions that wait at barriers into a shape that PoCL compiles rightly.
 *
 * PoCL makes a loop over the work-items of each stretch between barriers. It lets one work-item
 * take a branch for the whole group if the optimiser has merged that branch with a loop's back
 * edge, or with a join of paths of which only some have passed a barrier. It also adds barriers of
 * its own to loops that it takes for uniform. So here nothing jumps past a barrier. `cw_jump` holds
 * the number of the place that a work-item is on its way to, and it skips each stretch until it
 * arrives. Only loops remain, in one form, which goes round while any work-item is not jumping:
 *
 *     barrier; top: test; vote; barrier; if (!vote) goto end; body; barrier; goto top; end:
 *
 * A function is left as it is if it has a jump into a block that waits, or in a macro that could
 * not be expanded, or a directive in the middle of a statement. */
#include "driver/barriers/statements.h"

enum { RETURNED = 1 };

#define WAIT " barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
#define CLEAR " *cw_vote = 0;" WAIT
/* Zero, which the compiler cannot know, and takes to differ between work-items. */
#define UNKNOWN_ZERO "(int)(get_local_id(2) >> 20)"

/* Where the jumps of a statement go: places, or 0 for none, and the labels of the blocks around it.
 */
typedef struct targets {
  int on_break, on_continue;
  const lexeme *block;
  const struct targets *outer;
} targets;

typedef struct {
  text out;
  statement_reader in;
  const lexeme *next; /* the first token whose space is not printed */
  int places;
  int branches;    /* around the token in hand */
  bool has_jumped; /* some work-items may be on their way from a jump that has been read */
  bool has_left;   /* and that may be a return or a goto */
  bool has_result;
} rewriter;

static void give_up(rewriter *r) { r->in.has_failed = true; }

/* ---- Places ---- */

/* Those of labels are negative. */
static int place_of(const rewriter *r, const lexeme *label) { return (int)(label - r->in.end); }

static int place_named(const rewriter *r, const lexeme *name, const targets *to) {
  for (; to; to = to->outer) {
    if (!to->block) continue;
    for (const lexeme *at = to->block + 1; at < to->block->partner; at = at->partner + 1) {
      if (lexemes_equal(at, name) && statement_is_label(at) && lexeme_is(at - 1, "; { } : \n"))
        return place_of(r, at);
    }
  }
  return 0;
}

/* ---- Printing ---- */

/* Passes over tokens but keeps their lines. Of directives, only hints may be lost. */
static void skip_to(rewriter *r, const lexeme *end) {
  for (; r->next < end; r->next++) {
    text_append(&r->out, r->next->space, (size_t)(r->next->text - r->next->space));
    if (*r->next->text == '\n') text_append(&r->out, "\n", 1);
    if (lexeme_is(r->next, "#") && !lexeme_is(r->next + 1, "pragma")) give_up(r);
  }
}

static void copy(rewriter *r, const lexeme *first, const lexeme *end) {
  if (first >= end) return;
  if (first < r->next) {
    lexemes_print(&r->out, first, end);
    return;
  }
  skip_to(r, first);
  text_append(&r->out, first->space, (size_t)(end[-1].text + end[-1].length - first->space));
  r->next = end;
}

#define PRINT(r, ...) text_print(&(r)->out, __VA_ARGS__)

static int new_place(rewriter *r) { return ++r->places; }

static void set_out(rewriter *r, int place) { PRINT(r, " if (!cw_jump) cw_jump = %d;", place); }

static void arrive(rewriter *r, int place) { PRINT(r, " if (cw_jump == %d) cw_jump = 0;", place); }

static void print_code(rewriter *r, const lexeme *first, const lexeme *end, targets to,
                       const char *ending);

/* Returns the end of the jump. */
static const lexeme *print_jump(rewriter *r, const lexeme *at, targets to, int place, int label) {
  const lexeme *end = statement_simple_end(&r->in, at + 1);
  skip_to(r, at + 1);
  bool gives_result = place == RETURNED && r->has_result;
  PRINT(r, gives_result ? " { __typeof__(cw_returned) cw_value = (" : " {");
  if (++r->in.depth >= MOST_DEPTH) give_up(r);
  if (place == RETURNED)
    print_code(r, at + 1, end - 1, to,
               gives_result ? "); if (!cw_jump) cw_returned = cw_value;" : ";");
  r->in.depth--;
  set_out(r, place);
  PRINT(r, " goto cw_%d; }", label);
  skip_to(r, end);
  r->has_jumped = true;
  r->has_left |= place <= RETURNED;
  return end;
}

/* Copies statements or an expression, and sends the jumps that leave them to a label after
 * `ending`. */
static void print_code(rewriter *r, const lexeme *first, const lexeme *end, targets to,
                       const char *ending) {
  const lexeme *loop_end = first, *switch_end = first, *copied = first;
  int label = new_place(r);
  for (const lexeme *at = first; at < end && !r->in.has_failed; at++) {
    if (lexeme_is(at, "#")) at = at->partner;
    if (at >= loop_end && lexeme_is(at, "for while do")) loop_end = statement_end(&r->in, at);
    if (at >= switch_end && lexeme_is(at, "switch")) switch_end = statement_end(&r->in, at);
    if (!(at->effects & JUMPS)) continue;
    bool is_inner = lexeme_is(at, "goto")    ? statements_have_label(first, end, at + 1)
                    : lexeme_is(at, "break") ? at < loop_end || at < switch_end
                                             : lexeme_is(at, "continue") && at < loop_end;
    if (is_inner) continue;
    int place = lexeme_is(at, "goto")       ? place_named(r, at + 1, &to)
                : lexeme_is(at, "break")    ? to.on_break
                : lexeme_is(at, "continue") ? to.on_continue
                : lexeme_is(at, "return")   ? RETURNED
                                            : 0;
    if (!place) give_up(r);
    copy(r, copied, at);
    copied = print_jump(r, at, to, place, label);
    at = copied - 1;
  }
  copy(r, copied, end);
  PRINT(r, "%s", ending);
  if (lexemes_effects(first, end) & JUMPS) PRINT(r, " cw_%d:;", label);
}

/* ---- The one shape ---- */

/* It takes two places: its top, and its end. The last store only keeps the optimiser from merging
 * the way in with the way round. */
static int open_repeat(rewriter *r) {
  int top = new_place(r);
  new_place(r);
  PRINT(r, CLEAR " cw_vote[1] = 0; cw_%d:;", top);
  return top;
}

/* The group goes on if any work-item is not jumping. They can differ where the barriers inside are
 * never reached, or where some have returned early, as GPUs let them. */
static void test_repeat(rewriter *r, int top) {
  PRINT(r, " if (!cw_jump) *cw_vote = 1;" WAIT " cw_go = *cw_vote;" WAIT " if (!cw_go) goto cw_%d;",
        top + 1);
}

/* Votes are slow, and needless where all must agree. */
static void test_uniform_repeat(rewriter *r, int top) {
  PRINT(r, WAIT " if (cw_jump) goto cw_%d;", top + 1);
}

/* Likewise the way out stays apart from the body, and from the branches that follow. */
static void close_repeat(rewriter *r, int top) {
  PRINT(r, CLEAR " goto cw_%d; cw_%d: cw_vote[1] = 1;" WAIT, top, top + 1);
}

/* Code that a jumping work-item skips. A call that waits can only be skipped by all, as a repeat of
 * no turns. PoCL adds no barrier to a loop that it thinks some skip. */
typedef struct {
  int top, label;
} guard;

static guard open_guard(rewriter *r, const lexeme *first, const lexeme *end) {
  unsigned effects = lexemes_effects(first, end);
  if (effects & WAITS) {
    guard opened = {.top = r->has_jumped || r->branches ? open_repeat(r) : 0};
    if (opened.top) test_repeat(r, opened.top);
    return opened;
  }
  guard opened = {.label = new_place(r)};
  PRINT(r, " if (cw_jump%s) goto cw_%d;", effects & LOOPS ? " | " UNKNOWN_ZERO : "", opened.label);
  return opened;
}

static void close_guard(rewriter *r, guard opened) {
  if (opened.label) PRINT(r, " cw_%d:;", opened.label);
  if (!opened.top) return;
  set_out(r, opened.top);
  close_repeat(r, opened.top);
  arrive(r, opened.top);
}

/* The operator of a statement that is one assignment, and declares nothing; or else NULL. */
static const lexeme *assignment_in(const lexeme *first, const lexeme *end) {
  const lexeme *sign = lexemes_find(first, end, "= ? ,");
  if (!lexeme_is(sign, "=") || lexeme_is(sign + 1, "=") || lexemes_find(sign, end, ",") < end)
    return NULL;
  bool declares =
      first->is_name && (first[1].is_name || (lexeme_is(first + 1, "*") && first + 2 < sign));
  return declares || statements_wait(first, sign) || (lexemes_effects(first, end) & JUMPS) ? NULL
                                                                                           : sign;
}

/* Work-items that are jumping make a call that waits, which knows it, but do not store its result.
 */
static void print_assignment(rewriter *r, const lexeme *first, const lexeme *sign,
                             const lexeme *end) {
  PRINT(r, " { __auto_type cw_value = (");
  copy(r, sign + 1, end - lexeme_is(end - 1, ";"));
  PRINT(r, "); if (!cw_jump)");
  lexemes_print(&r->out, first, sign + 1);
  PRINT(r, " cw_value; }");
  skip_to(r, end);
}

static void print_guarded(rewriter *r, const lexeme *first, const lexeme *end, targets to) {
  if (first >= end) return;
  guard opened = open_guard(r, first, end);
  const lexeme *sign = statements_wait(first, end) ? assignment_in(first, end) : NULL;
  if (sign) {
    print_assignment(r, first, sign, end);
  } else {
    print_code(r, first, end, to, ";");
  }
  close_guard(r, opened);
}

/* Those for whom the condition is false set out for `place`. */
static void print_test(rewriter *r, const lexeme *first, const lexeme *end, targets to, int place) {
  if (first >= end) return;
  guard opened = open_guard(r, first, end);
  PRINT(r, " cw_go = 1; cw_go = !!(");
  print_code(r, first, end, to, ");");
  PRINT(r, " if (!cw_go)");
  set_out(r, place);
  close_guard(r, opened);
}

static void print_statement(rewriter *r, const lexeme *first, const lexeme *end, targets to);

static void print_if(rewriter *r, const lexeme *at, const lexeme *end, targets to) {
  const lexeme *arm = at[1].partner + 1, *arm_end = statement_end(&r->in, arm);
  int otherwise = new_place(r), after = new_place(r);
  print_test(r, at + 2, arm - 1, to, otherwise);
  r->branches++;
  print_statement(r, arm, arm_end, to);
  if (arm_end < end) {
    set_out(r, after);
    arrive(r, otherwise);
    print_statement(r, arm_end + 1, end, to);
  }
  r->branches--;
  arrive(r, arm_end < end ? after : otherwise);
}

static void print_switch(rewriter *r, const lexeme *at, const lexeme *end, targets to) {
  const lexeme *body = at[1].partner + 1;
  if (!lexeme_is(body, "{") || (lexemes_effects(at, body) & JUMPS)) give_up(r);
  to.on_break = new_place(r);
  guard opened = open_guard(r, at, body);
  PRINT(r, " switch");
  copy(r, at + 1, body);
  PRINT(r, " {");
  for (at = body + 1; (at = lexemes_find(at, end - 1, "case default #")) < end - 1; at++) {
    if (lexeme_is(at, "#") && !lexeme_is(at + 1, "pragma")) give_up(r);
    if (lexeme_is(at, "#")) continue;
    lexemes_print(&r->out, at, lexemes_find(at, end, ":"));
    PRINT(r, ": if (!cw_jump) cw_jump = %d; break;", place_of(r, at));
  }
  PRINT(r, " }");
  set_out(r, to.on_break);
  close_guard(r, opened);
  r->branches++;
  print_statement(r, body, end, to);
  r->branches--;
  arrive(r, to.on_break);
}

/* The end of the first statements of a block, if they only work and break. */
static const lexeme *prologue_end(rewriter *r, const lexeme *block) {
  const lexeme *at = block + 1;
  while (at < block->partner && !lexeme_is(at, "#") && !statement_is_label(at)) {
    const lexeme *next = statement_end(&r->in, at);
    if (statements_wait(at, next) || statements_mention(at, next, "continue goto")) break;
    at = next;
  }
  return statements_mention(block, at, "break") ? at : block + 1;
}

static void print_items(rewriter *r, const lexeme *at, const lexeme *end, targets to);

static void print_loop(rewriter *r, const lexeme *at, const lexeme *end, targets to) {
  bool tests_last = lexeme_is(at, "do");
  const lexeme *body = tests_last ? at + 1 : at[1].partner + 1,
               *body_end = statement_end(&r->in, body);
  const lexeme *head_end = tests_last ? end - 2 : body - 1;
  const lexeme *test = head_end->partner + 1, *test_end = head_end;
  to.on_break = new_place(r);
  to.on_continue = new_place(r);
  if (lexeme_is(at, "for")) {
    test = lexemes_find(test, head_end, ";") + 1;
    test_end = lexemes_find(test, head_end, ";");
    print_guarded(r, at + 2, test, to);
  }
  /* What comes before the first barrier counts as the test, so that the last turn ends there. */
  bool is_block = lexeme_is(body, "{"), had_jumped = r->has_jumped;
  const lexeme *rest = is_block ? prologue_end(r, body) : body, *rest_end = body_end - is_block;
  targets inside = {to.on_break, to.on_continue, is_block ? body : NULL, &to};
  int top = open_repeat(r);
  r->has_jumped |= statements_mention(body, body_end, "break return goto");
  if (!tests_last) print_test(r, test, test_end, to, to.on_break);
  PRINT(r, " {");
  if (is_block) print_guarded(r, body + 1, rest, inside);
  bool is_uniform = !r->has_left && !statements_may_leave(at, end) &&
                    statements_surely_wait(rest, rest_end, r->in.depth);
  if (is_uniform) {
    test_uniform_repeat(r, top);
  } else {
    if (statements_wait(test, test_end)) PRINT(r, CLEAR);
    test_repeat(r, top);
  }
  int branches = r->branches;
  r->branches = is_uniform ? 0 : branches;
  r->has_jumped &= !is_uniform;
  (is_block ? print_items : print_statement)(r, rest, rest_end, inside);
  r->branches = branches;
  PRINT(r, " }");
  arrive(r, to.on_continue);
  if (tests_last) print_test(r, test, test_end, to, to.on_break);
  print_guarded(r, test_end + 1, head_end, to);
  close_repeat(r, top);
  arrive(r, to.on_break);
  r->has_jumped = had_jumped || r->has_left;
}

/* A label that later statements go back to makes a loop of the rest of its block. A work-item on
 * its way to a later label would not enter that loop. */
static void print_from_label(rewriter *r, const lexeme *label, const lexeme *end, targets to) {
  for (const lexeme *at = label + 2; at < end; at = at->partner + 1) {
    if (lexeme_is(at, "case default") ||
        (statement_is_label(at) && statements_go_to(to.block, label, at)))
      give_up(r);
  }
  int top = open_repeat(r);
  test_repeat(r, top);
  if (++r->in.depth >= MOST_DEPTH) give_up(r);
  print_items(r, label + 2, end, to);
  r->in.depth--;
  set_out(r, top);
  arrive(r, place_of(r, label));
  close_repeat(r, top);
  arrive(r, top);
}

/* A stretch ends at a label, and at a directive, so that #if takes or leaves whole ones. */
static void print_items(rewriter *r, const lexeme *at, const lexeme *end, targets to) {
  const lexeme *stretch = at;
  for (const lexeme *next = at; at < end && !r->in.has_failed; at = next) {
    bool is_directive = lexeme_is(statement_after_hints(at), "#");
    next = is_directive             ? at->partner + 1
           : statement_is_label(at) ? lexemes_find(at, end, ":") + 1
                                    : statement_end(&r->in, at);
    if (!is_directive && !statement_is_label(at) && !statements_wait(at, next)) continue;
    print_guarded(r, stretch, at, to);
    stretch = next;
    if (is_directive) {
      copy(r, at, next);
    } else if (!statement_is_label(at)) {
      print_statement(r, at, next, to);
    } else {
      arrive(r, place_of(r, at));
      if (!statements_go_to(at, end, at)) continue;
      print_from_label(r, at, end, to);
      return;
    }
  }
  print_guarded(r, stretch, end, to);
}

static void print_statement(rewriter *r, const lexeme *first, const lexeme *end, targets to) {
  const lexeme *at = statement_after_hints(first);
  if (r->in.has_failed) return;
  if (!statements_wait(at, end) || !lexeme_is(at, "{ if for while do switch")) {
    bool is_bare = lexeme_is(at, "barrier work_group_barrier") && at[1].partner + 2 == end;
    if (is_bare) {
      copy(r, at, end);
      /* PoCL may add a barrier inside the branch that follows one which is alone in its block. */
      PRINT(r, WAIT);
    } else {
      print_guarded(r, first, end, to);
    }
    return;
  }
  r->in.depth++;
  skip_to(r, at + 1);
  PRINT(r, " {");
  if (lexeme_is(at, "{")) {
    print_items(r, at + 1, end - 1, (targets){to.on_break, to.on_continue, at, &to});
  } else if (lexeme_is(at, "if")) {
    print_if(r, at, end, to);
  } else if (lexeme_is(at, "switch")) {
    print_switch(r, at, end, to);
  } else {
    print_loop(r, at, end, to);
  }
  skip_to(r, end);
  PRINT(r, " }");
  r->in.depth--;
}

/* ---- Functions ---- */

static void declare_result(rewriter *r, const definition *function) {
  const lexeme *end = function->parameters->partner, *name = NULL;
  PRINT(r, " __typeof__(%.*s(", function->name->length, function->name->text);
  for (const lexeme *at = function->parameters + 1; at <= end; at++) {
    if (lexeme_is(at, "[ __attribute__")) at = at[at->is_name].partner;
    if (at->is_name && !lexeme_is(at, "void")) name = at;
    if (name && (at == end || lexeme_is(at, ","))) {
      PRINT(r, "%.*s%s", name->length, name->text, at == end ? "" : ", ");
    }
  }
  PRINT(r, ")) cw_returned;");
}

static void print_function(rewriter *r, const definition *function) {
  const lexeme *first = first_statement(function);
  if (function->is_kernel) first = statement_simple_end(&r->in, first); /* which declares cw_jump */
  for (const lexeme *at = first; at < function->end; at++) {
    r->has_result |= lexeme_is(at, "return") && !lexeme_is(at + 1, ";");
  }
  r->has_result &= !lexeme_is(function->name - 1, "void");
  copy(r, r->next, first);
  PRINT(r, " int cw_go;");
  if (r->has_result) declare_result(r, function);
  print_items(r, first, function->end, (targets){.block = function->body});
  if (r->has_result) PRINT(r, " return cw_returned;");
}

static bool has_early_return(const outline *program) {
  for (int i = 0; i < program->definition_count; i++) {
    const definition *each = &program->definitions[i];
    if (each->is_kernel &&
        statements_wait(statements_first_mention(each->body, each->end, "return"), each->end))
      return true;
  }
  return false;
}

/* Only the macros that could not be expanded are still there. */
static bool hides_statements(const definition *function) {
  for (const lexeme *at = function->body; at < function->end; at++) {
    if (lexeme_is(at, "#")) at = at->partner;
    if (at->definition && at->definition->is_macro && (at->effects & HAS_STATEMENTS)) return true;
  }
  return false;
}

unsigned functions_straighten(const outline *program, text *out) {
  unsigned outcome = PASS_PRINTED;
  bool may_have_returned = has_early_return(program);
  const lexeme *next = program->first;
  for (int i = 0; i < program->definition_count; i++) {
    const definition *function = &program->definitions[i];
    if (function->is_macro || !statements_wait(function->body, function->end)) continue;
    rewriter r = {.in.end = function->end, .next = next, .places = RETURNED};
    r.has_left = may_have_returned && !function->is_kernel;
    print_function(&r, function);
    out->failed |= r.out.failed;
    if (r.in.has_failed || hides_statements(function)) outcome |= PASS_MISSED;
    if (!r.in.has_failed) {
      text_append(out, text_string(&r.out), r.out.length);
      next = r.next;
    }
    text_release(&r.out);
  }
  text_print(out, "%s", next->space);
  return outcome;
}
