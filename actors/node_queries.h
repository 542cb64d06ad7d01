/*
 * `braid drive scan`, `drive locate`, and the look at a source that begins `volume adopt`. As with
 * an addition, a query stands in the report of the node that was given it until the nodes that it
 * concerns have answered in theirs.
 */
#pragma once

#include "actors/source.h"
#include "proto/peer.h"
#include "reactor/seam.h"

struct pending_query {
    actor_id session;
    slice data;
    uint64_t deadline_ns;
};

struct node_queries {
    uint32_t pending_count;
    struct pending_query pending[NODE_QUERIES_MAX];

    /* One is worked on at a time, and its answer kept for as long as it is asked for. */
    struct operation operation;
    struct drive_query current;
    struct device_light light;
    struct source source;
    struct device_sighting *found; /* NODE_SIGHTINGS_MAX of them, during a scan */
    uint32_t answer_count;
    struct drive_answer answers[NODE_QUERIES_MAX];
    uint32_t sightings_count;
    struct drive_sighting *sightings; /* of the last scan, until no answer is left */
};

struct node;

/* node_query_ask.c: the node that was given the command. */
void node_on_query_request(struct node *node, actor_id session, slice data);
void node_queries_review(struct node *node);
void node_queries_report(const struct node *node, struct peer_report *report);

/* node_query.c: the nodes that have the drives. */
void node_answers_review(struct node *node);
void node_on_query_done(struct node *node, int64_t result);
void node_answers_report(const struct node *node, struct peer_report *report);
void node_answers_destroy(struct node *node);
