/* Circular, doubly linked lists whose links lie inside their items. */
#ifndef CW_DRIVER_LIST_H
#define CW_DRIVER_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* A list is one more link, whose `next` is the first item. */
typedef struct list_link {
  struct list_link *previous, *next;
} list_link;

#define LIST_ITEM(link, type, member) ((type *)((char *)(link)-offsetof(type, member)))

static inline void list_clear(list_link *list) { list->previous = list->next = list; }
static inline bool list_is_empty(const list_link *list) { return list->next == list; }

static inline void list_append(list_link *list, list_link *link) {
  *link = (list_link){.previous = list->previous, .next = list};
  list->previous->next = link;
  list->previous = link;
}

static inline void list_remove(list_link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
}

#endif
