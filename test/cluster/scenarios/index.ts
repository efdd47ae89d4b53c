import adoption from './adoption';
import controllers from './controllers';
import deletes from './deletes';
import interruptions from './interruptions';
import updates from './updates';

export default [...adoption, ...interruptions, ...deletes, ...updates, ...controllers];
