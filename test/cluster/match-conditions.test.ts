import { describeMatchConditions } from '../support/match-conditions';

describeMatchConditions({ old: false });
