import { Database, DatabaseModule, type Transaction } from '@app/database';
import { defineEvent } from '@app/events';
import { Outbox, outboxSchema } from '@app/outbox';
import { Controller, Injectable } from '@nestjs/common';
import { InjectRepository, TypeOrmModule } from '@nestjs/typeorm';
import {
  BeforeInsert,
  BeforeUpdate,
  Column,
  DataSource,
  Entity,
  EventSubscriber,
  PrimaryColumn,
  Repository,
  UpdateDateColumn,
  VersionColumn,
} from 'typeorm';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { emptyDatabase } from '../../../../test/support/database.js';
import { libraries, ownDataSource, startPlainApp } from '../../../../test/support/plain-app.js';
import { inboxSchema } from '../inbox.schema.js';
import { Inbox } from './inbox.decorator.js';

@Entity()
class Note {
  @PrimaryColumn('text') id!: string;
  @Column('text', { default: '' }) text!: string;
  @UpdateDateColumn({ type: 'timestamptz' }) changedAt!: Date;
  @VersionColumn() version!: number;
}

@Entity()
class Listened {
  @PrimaryColumn('text') id!: string;
  @Column('text', { default: '' }) text!: string;
  @BeforeInsert() @BeforeUpdate() shout() {
    this.text = this.text.toUpperCase();
  }
}

@Entity()
class Watched {
  @PrimaryColumn('text') id!: string;
  @Column('text', { default: '' }) text!: string;
}

/** Keeps a history of `Watched` in notes, as an audit subscriber would. */
@EventSubscriber()
class History {
  listenTo = () => Watched;
  afterInsert = ({ manager, entity }) => manager.insert(Note, { id: `inserted ${entity.id}` });
  afterUpdate = ({ manager, entity }) => manager.insert(Note, { id: `updated ${entity.id}` });
}

@Injectable()
class Notes {
  constructor(
    @InjectRepository(Note) readonly repository: Repository<Note>,
    readonly source: DataSource,
    readonly database: Database,
  ) {}
}

const event = (type) =>
  defineEvent({ type, aggregate: 'notes', schema: z.object({ id: z.string() }), key: (e) => e.id });
const EVENTS = { 'its own': event('note.alone'), 'a shared': event('note.shared') };
type Work = (notes: Notes, id: string, tx: Transaction) => unknown;
let work: Work;

@Controller()
class Handlers {
  constructor(private readonly notes: Notes) {}

  @Inbox(EVENTS['its own'], { scope: 'alone', intent: ({ id }) => id })
  async alone({ id }: { id: string }, tx: Transaction) {
    await work(this.notes, id, tx);
  }

  @Inbox(EVENTS['a shared'], { scope: 'shared', intent: ({ id }) => id, sharedTransaction: true })
  async shared({ id }: { id: string }, tx: Transaction) {
    await work(this.notes, id, tx);
  }
}

const WRITES: Record<string, Work> = {
  'an injected repository': ({ repository }, id) => repository.save({ id }),
  'a query builder': ({ repository }, id) =>
    repository.createQueryBuilder().insert().values({ id }).execute(),
  'DataSource.transaction': ({ source }, id) =>
    source.transaction((manager) => manager.insert(Note, { id })),
  'DataSource.query': ({ source }, id) =>
    source.query('INSERT INTO note (id, version) VALUES ($1, 1)', [id]),
  'Database.query': ({ database }, id) =>
    database.query('INSERT INTO note (id, version) VALUES ($1, 1)', [id]),
  async createQueryRunner({ source }, id) {
    const runner = source.createQueryRunner();
    await runner.connect();
    await runner.startTransaction();
    await runner.manager.insert(Note, { id });
    await runner.commitTransaction();
    await runner.release();
  },
};

const entities = [Note, Listened, Watched];
const SOURCES = {
  'TypeOrmModule.forRootAsync': () => ownDataSource({ entities }),
  async 'DatabaseModule.register'() {
    vi.stubEnv('DATABASE_URL', await emptyDatabase());
    return DatabaseModule.register([outboxSchema, inboxSchema, { entities, migrations: [] }]);
  },
};

describe.for(Object.keys(SOURCES))('with %s', (kind) => {
  let started: Awaited<ReturnType<typeof startPlainApp>>;
  let source: DataSource;
  beforeAll(async () => {
    started = await startPlainApp({
      imports: [await SOURCES[kind](), TypeOrmModule.forFeature(entities), ...libraries()],
      controllers: [Handlers],
      providers: [Notes],
    });
    source = started.app.get(DataSource);
    await source.synchronize();
    source.subscribers.push(new History());
  });
  afterAll(() => started.app.close());
  beforeEach(() => source.query('TRUNCATE note, listened, watched'));
  const noteIds = async () => (await source.manager.find(Note)).map(({ id }) => id).toSorted();

  describe.for(Object.keys(EVENTS))('in %s transaction', (mode) => {
    const apply = (id, operation?) => started.apply(EVENTS[mode], { id }, operation);
    const handle = (given: Work) => ((work = given), apply('a'));

    test.for(Object.keys(WRITES))('%s commits and rolls back with its handler', async (name) => {
      work = async (notes, id, tx) => {
        await WRITES[name]!(notes, id, tx);
        if (id === 'bad') throw new Error('The handler has failed');
      };
      const ids = ['a', 'b', 'bad', 'c'];
      const results = await Promise.allSettled(ids.map((id) => apply(id)));

      expect(results.map((each: any) => each.reason?.message)).toEqual(
        ids.map((id) => (id === 'bad' ? 'The handler has failed' : undefined)),
      );
      expect(await noteIds()).toEqual(['a', 'b', 'c']);
    });

    test('an inner transaction that fails undoes only its own writes', async () => {
      await handle(async ({ repository }, id, tx) => {
        tx.insertLater(Note, { id: 'before' });
        const inner = source.transaction(async () => {
          tx.insertLater(Note, { id: 'deferred' });
          await repository.insert({ id: 'before' });
        });
        await expect(inner).rejects.toThrow('duplicate key');
        await repository.insert({ id });
      });
      expect(await noteIds()).toEqual(['a', 'before']);
    });

    test('a repository reads a deferred write, and its calls may overlap', async () => {
      await handle(async ({ repository }, id, tx) => {
        tx.insertLater(Note, { id });
        expect(await repository.existsBy({ id })).toBe(true);
        await Promise.all(['b', 'c'].map((each) => repository.save({ id: each })));
      });
      expect(await noteIds()).toEqual(['a', 'b', 'c']);
    });

    test.for<[string, Work, Work]>([
      [
        'a repository',
        ({ repository }, id) => repository.save({ id }),
        ({ repository }, id) => repository.save({ id, text: 'new' }),
      ],
      [
        'a deferred write',
        (_, id, tx) => tx.insertLater(Note, { id }),
        (_, id, tx) => tx.updateLater(Note, { id, text: 'new' }),
      ],
      [
        'a deferred write with its own SQL',
        (_, id, tx) => tx.insertLater(Note, { id }),
        (_, id, tx) => tx.updateLater(Note, { id, text: 'new' }, 'text = given.text'),
      ],
    ])('%s keeps @VersionColumn and @UpdateDateColumn', async ([, insert, update]) => {
      await handle(insert);
      expect(await source.manager.find(Note)).toMatchObject([{ version: 1 }]);
      const column = source.getMetadata(Note).updateDateColumn!.databaseName;
      await source.query(`UPDATE note SET "${column}" = '2020-01-01'`);

      await handle(update);
      const [note] = await source.manager.find(Note);
      expect(note).toMatchObject({ text: 'new', version: 2 });
      expect(note!.changedAt.getFullYear()).toBeGreaterThan(2020);
    });

    test("listeners and subscribers run, and a subscriber's writes roll back too", async () => {
      const save = async (id) => {
        await source.manager.save(source.manager.create(Listened, { id, text: 'hi' }));
        await source.manager.save(Watched, { id });
        await source.manager.save(Watched, { id, text: 'new' });
      };
      await handle(() => save('a'));
      const failing = handle(() => save('b').then(() => Promise.reject(new Error('No'))));
      await expect(failing).rejects.toThrow('No');

      expect(await source.manager.find(Listened)).toEqual([{ id: 'a', text: 'HI' }]);
      expect(await noteIds()).toEqual(['inserted a', 'updated a']);
    });

    test("a subscriber hears of the handler's commit and of its rollback", async (context) => {
      const heard: string[] = [];
      const hear = (name) => (event) => {
        if (event.queryRunner === runner) heard.push(name);
      };
      let runner;
      source.subscribers.push({
        beforeTransactionCommit: hear('before commit'),
        afterTransactionCommit: hear('commit'),
        beforeTransactionRollback: hear('before rollback'),
        afterTransactionRollback: hear('rollback'),
      });
      context.onTestFinished(() => void source.subscribers.pop());

      await handle((_, __, tx) => (runner = tx.runner));
      expect(heard.splice(0)).toEqual(['before commit', 'commit']);
      const failing = handle(
        (_, __, tx) => ((runner = tx.runner), Promise.reject(new Error('No'))),
      );
      await expect(failing).rejects.toThrow('No');
      expect(heard.slice(-2)).toEqual(['before rollback', 'rollback']);
      expect(heard).not.toContain('commit');
    });

    test.for([
      ['insertLater', Listened],
      ['updateLater', Listened],
      ['insertLater', Watched],
      ['updateLater', Watched],
    ] as const)('%s refuses to skip the hooks of %o, and names the remedy', async ([how, type]) => {
      await expect(handle((_, id, tx) => tx[how](type as any, { id, text: '' }))).rejects.toThrow(
        `tx.${how} cannot run the listeners and subscribers of ${type.name}. Use tx.manager.save`,
      );
    });
  });

  test('a subscriber to every entity does not stop the outbox or the inbox', async (context) => {
    source.subscribers.push({ beforeInsert() {}, beforeUpdate() {} });
    context.onTestFinished(() => void source.subscribers.pop());
    const type = EVENTS['its own'];
    const operation = { id: 'next', time: new Date() };
    work = (_, id, tx) => started.app.get(Outbox).add(tx, { type, operation, payload: { id } });

    await started.apply(type, { id: 'a' });
    expect(await source.query('SELECT aggregate_id FROM outbox_events')).toHaveLength(1);
  });
});
