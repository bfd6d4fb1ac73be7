// The peer of jobs.js, as a process of its own: runs empty jobs, and says when timed ones start.
import { Logger, run } from 'graphile-worker';

const runner = await run({
  connectionString: process.env.DATABASE_URL,
  concurrency: 4,
  logger: new Logger(() => () => {}),
  taskList: {
    empty() {},
    timed() {
      process.send(Date.now());
    },
  },
});
process.on('disconnect', () => runner.stop());
process.send('ready');
