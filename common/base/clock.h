#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Monotonic time, for deadlines and durations. */
int64_t clock_us(void);
int64_t clock_ms(void);

/* Seconds since 1970, for what other machines will read. */
int64_t clock_unix(void);
int64_t clock_unix_us(void);

void clock_sleep_ms(int64_t ms);

/* Waits on `condition` with `lock` held. False once clock_ms() has reached the deadline. */
bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ms);
