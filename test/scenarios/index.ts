import adoption from './adoption';
import containers from './containers';
import controllers from './controllers';
import data from './data';
import deletes from './deletes';
import finalizers from './finalizers';
import honest from './honest';
import interruptions from './interruptions';
import losses from './losses';
import rollbacks from './rollbacks';
import strangers from './strangers';
import strips from './strips';
import suspects from './suspects';
import updates from './updates';

export default [
  ...adoption,
  ...interruptions,
  ...deletes,
  ...updates,
  ...controllers,
  ...suspects,
  ...containers,
  ...finalizers,
  ...strips,
  ...losses,
  ...data,
  ...rollbacks,
  ...strangers,
  ...honest,
];
