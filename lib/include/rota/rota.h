/* All of rota's C API. */
#ifndef ROTA_ROTA_H
#define ROTA_ROTA_H

#include <rota/client.h>
#include <rota/collective.h>
#include <rota/graph.h>
#include <rota/interrupt.h>
#include <rota/job.h>
#include <rota/rank.h>
#include <rota/rendezvous.h>
#include <rota/stage.h>
#include <rota/status.h>
#include <rota/tensor.h>

#endif
