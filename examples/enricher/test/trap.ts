// Loaded before the enricher. It signals its own process at the commit of one customer's output.
import { Kafka } from 'kafkajs';

const [moment, signal, customerId] = process.env.TRAP!.split(' ') as [string, string, string];
let armed = true;

function spring(now: string): void {
  if (!armed || now !== moment) return;
  armed = false;
  process.stdout.write('Trapped\n', () => {});
  process.kill(process.pid, signal);
}

// oxlint-disable-next-line typescript/unbound-method
const { producer: createProducer } = Kafka.prototype;
Kafka.prototype.producer = function (config) {
  const producer = createProducer.call(this, config);
  const begin = producer.transaction.bind(producer);
  producer.transaction = async () => {
    const transaction = await begin();
    let matches = false;
    return {
      ...transaction,
      send(record) {
        matches ||= JSON.stringify(record).includes(customerId);
        return transaction.send(record);
      },
      async commit() {
        if (matches) spring('before');
        await transaction.commit();
        if (matches) spring('after');
      },
    };
  };
  return producer;
};
