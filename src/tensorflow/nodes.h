/* A serialised GraphDef as a table of nodes, for the passes that rewrite it. */
#ifndef CW_TENSORFLOW_NODES_H
#define CW_TENSORFLOW_NODES_H

#include "wire.h"

enum { GRAPH_NODE = 1, NODE_NAME = 1, NODE_OP, NODE_INPUT, NODE_DEVICE, NODE_ATTRIBUTE };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, VALUE_TEXT = 2, VALUE_TYPE = 6 };

typedef struct {
  span name;
  span op;
  span message;
  bool is_placed_here;
  /* The rest is for graph.c to fill in. */
  bool has_int32_kernel; /* one with INT32_LABEL */
  bool stays_on_host;
  bool is_read_at_start; /* a variable that must have a value before the graph runs */
  bool carries_data; /* its results come from data on the device, not from shapes and constants */
} node;

typedef struct {
  node *nodes; /* in the graph's order */
  node **by_name;
  size_t count;
} graph;

/* False if memory runs out. The graph points into the message, and needs releasing either way. */
bool graph_read(graph *self, span message);
void graph_release(graph *self);
/* The node behind an input such as "name:1"; NULL for a control input, which starts with "^". */
node *producer(const graph *self, span input);

/* Empty past the last. Control inputs follow the others. */
span input_at(const node *self, int index);
wire_field find_attribute(const node *self, span name);
uint64_t type_attribute(const node *self, span name);

void put_name(wire_writer *out, int number, const char *prefix, span name, const char *suffix);
/* Copies all of a graph but its nodes. */
void put_other_fields(wire_writer *out, span message);

/* The pass of lists.c. */
void rewrite_lists(wire_writer *out, span message);

#endif
