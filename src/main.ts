import { runCli } from './commands/program';
import { runServer } from './server/replica';

void runCli(process.argv, runServer);
