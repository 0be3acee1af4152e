import { Column, Entity, PrimaryColumn } from 'typeorm';

@Entity()
export class Wallet {
  @PrimaryColumn('text') userId!: string;
  @Column({ default: 0 }) balance!: number;
}
